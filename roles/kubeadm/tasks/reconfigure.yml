---
- name: Pass the gates, and run kube_before_node_tasks
  ansible.builtin.include_role:
    name: baremetal.kube.rollout
    tasks_from: around_restart
    rolespec_validate: false
  vars:
    _kube_moment: before
  when: _kube_run.surrounds

- name: Apply changed settings to {{ _kube_turn }}
  baremetal.kube.converge:
    role: kubeadm
    only: control plane
  when: inventory_hostname == _kube_turn
  any_errors_fatal: true

- name: Run kube_after_node_tasks, and pass the gates
  ansible.builtin.include_role:
    name: baremetal.kube.rollout
    tasks_from: around_restart
    rolespec_validate: false
  vars:
    _kube_moment: after
  when: _kube_run.surrounds
