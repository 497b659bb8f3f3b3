---
# A cluster comes up from a bundle with the file server and the registry stopped, through a user with sudo.
ansible:
  playbooks:
    verify: ../shared/verify.yml
