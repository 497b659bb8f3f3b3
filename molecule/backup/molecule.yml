---
# Each of these playbooks acts anew in every run, so there is no test of idempotence.
ansible:
  playbooks:
    verify: ../shared/verify.yml
scenario:
  test_sequence: [create, prepare, check, converge, side_effect, verify, destroy]
