---
- name: Wait for the node to work before the operator's tasks
  baremetal.kube.guard:
    step: health

- name: Run kube_after_node_tasks
  ansible.builtin.include_tasks: hooks.yml
  vars:
    _kube_moment: after
