---
# The whole cluster ends.
ansible:
  playbooks:
    prepare: ../shared/bootstrap.yml
