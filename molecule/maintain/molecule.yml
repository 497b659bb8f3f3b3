---
# The jobs on a live cluster. diagnose writes a new archive in every run, so it comes after the test of idempotence.
scenario:
  test_sequence: [create, prepare, check, converge, idempotence, side_effect, verify, destroy]
