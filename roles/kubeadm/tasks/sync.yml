---
- name: Set labels and taints, and verify the kubelets' settings # noqa: run-once[task]
  baremetal.kube.node_sync:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.has_admin
  register: _kube_sync

- name: Set the labels that a node may set itself
  baremetal.kube.node_sync:
  when: not _kube_run.has_admin
  register: _kube_own_sync

- name: Fail the nodes that are not as asked
  ansible.builtin.fail:
    msg: "{{ _kube_problems[_kube_plan.node.name] }}"
  when: _kube_plan.node.name in _kube_problems
  vars:
    _kube_problems: "{{ _kube_sync.problems if _kube_run.has_admin else _kube_own_sync.problems }}"
