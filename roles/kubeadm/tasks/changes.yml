---
- name: Finish the move to a new endpoint
  ansible.builtin.include_tasks: move.yml
  when: _kube_run.moves

- name: Apply changed settings to the control planes, one at a time
  ansible.builtin.include_tasks: reconfigure.yml
  loop: "{{ _kube_run.reconfigure }}"
  loop_control:
    loop_var: _kube_turn
