---
# A cluster comes up from a bundle with no download site or registry in reach, through a user with sudo.
ansible:
  playbooks:
    verify: ../shared/verify.yml
