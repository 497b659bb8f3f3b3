---
# A worker joins a cluster on IPv6 alone, and then all nodes learn its routes.
ansible:
  playbooks:
    verify: ../shared/verify.yml
