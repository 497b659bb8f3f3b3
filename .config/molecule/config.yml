---
# Molecule runs as the lab's controller: through pytest, or as `tests/lab/labctl run molecule test -s NAME`.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${ANSIBLE_INVENTORY}
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml
  playbooks:
    create: ../shared/create.yml
    destroy: ../shared/destroy.yml
scenario:
  test_sequence:
    - create
    - prepare
    - check
    - converge
    - idempotence
    - verify
    - cleanup
    - destroy
