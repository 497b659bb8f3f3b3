---
# KUBE_TEST_HOSTS names the directory that says how hosts are made; see docs/molecule.md. Unset, they are the lab's,
# and molecule must run as its controller: through pytest, or as `tests/lab/labctl run molecule test -s NAME`.
prerun: false
dependency:
  name: galaxy
  enabled: false
ansible:
  executor:
    args:
      ansible_playbook:
        - --inventory=${KUBE_TEST_HOSTS:-/var/tmp/baremetal-kube-lab}/inventory
        - --extra-vars=@${MOLECULE_SCENARIO_DIRECTORY}/vars.yml
  playbooks:
    create: ${KUBE_TEST_HOSTS:-../lab}/create.yml
    destroy: ${KUBE_TEST_HOSTS:-../lab}/destroy.yml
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
