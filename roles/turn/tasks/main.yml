---
- name: Give the batch its turn
  become: true
  vars:
    _kube_flow: maintain
    _kube_own_batches: true
  block:
    - name: Probe the hosts and check all input
      ansible.builtin.include_role:
        name: baremetal.kube.plan
        tasks_from: check
        rolespec_validate: false

    - name: Prepare the turn
      ansible.builtin.include_role:
        name: baremetal.kube.rollout
        tasks_from: prepare
        rolespec_validate: false

    - name: Change the node safely
      ansible.builtin.include_role:
        name: baremetal.kube.rollout
        rolespec_validate: false
      vars:
        _kube_in_turn: true
        _kube_due: []
        _kube_roles: []
      when: _kube_drift.has_turn

    - name: Report the batch # noqa: run-once[task]
      baremetal.kube.report:
        step: finished
      run_once: true
