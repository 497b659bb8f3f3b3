---
# One host that is the whole cluster, on IPv4 alone.
ansible:
  playbooks:
    verify: ../shared/verify.yml
