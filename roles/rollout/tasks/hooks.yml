---
- name: Hand over to the operator's tasks
  baremetal.kube.guard:
    step: hooks.begin
    moment: "{{ _kube_moment }}"
  register: _kube_hooks

- name: Run the operator's tasks
  ansible.builtin.include_tasks: "{{ _kube_hook }}"
  loop: "{{ _kube_hooks.files }}"
  loop_control:
    loop_var: _kube_hook
