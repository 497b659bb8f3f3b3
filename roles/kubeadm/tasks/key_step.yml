---
- name: Pass the gates, and run kube_before_node_tasks
  ansible.builtin.include_role:
    name: baremetal.kube.rollout
    tasks_from: around_restart
    rolespec_validate: false
  vars:
    _kube_moment: before
  when: _kube_run.surrounds and _kube_step in _kube_run.key_restarts

- name: Change the encryption key, on {{ _kube_turn }} # noqa: run-once[task]
  baremetal.kube.cluster:
    step: keys.step
    number: "{{ _kube_step }}"
  delegate_to: "{{ _kube_turn }}"
  run_once: true
  any_errors_fatal: true

- name: Run kube_after_node_tasks, and pass the gates
  ansible.builtin.include_role:
    name: baremetal.kube.rollout
    tasks_from: around_restart
    rolespec_validate: false
  vars:
    _kube_moment: after
  when: _kube_run.surrounds and _kube_step in _kube_run.key_restarts
