---
- name: Note that the node has had its turn
  baremetal.kube.cluster:
    step: maintenance.finish
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8
  when: _kube_flow == 'maintain'

- name: Hold the rollout at the cluster's gates
  ansible.builtin.include_tasks: gates.yml
  vars:
    _kube_moment: after
  when: _kube_run.has_gates
