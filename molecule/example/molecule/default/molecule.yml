---
prerun: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${KUBE_TEST_HOSTS}/inventory
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml
  playbooks:
    create: ${KUBE_TEST_HOSTS}/create.yml
    destroy: ${KUBE_TEST_HOSTS}/destroy.yml
    converge: ../../site.yml
provisioner:
  inventory:
    links:
      group_vars: ../../inventory/group_vars
scenario:
  test_sequence: [create, check, converge, idempotence, verify, destroy]
