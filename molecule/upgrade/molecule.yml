---
# containerd goes from 1.7 to 2.1, config version included, and the audit is clean afterwards.
ansible:
  playbooks:
    prepare: ../shared/bootstrap.yml
