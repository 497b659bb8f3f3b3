---
# The gates and the operator's tasks, for a control plane whose components restart under an undo of their own.
- name: Pass the gates, and run the operator's tasks
  any_errors_fatal: true
  block:
    - name: Hold the control plane at the cluster's gates
      ansible.builtin.include_tasks: gates.yml
      when: _kube_run.has_gates and _kube_moment == 'before'

    - name: Run the operator's tasks
      ansible.builtin.include_tasks: hooks.yml
      when: inventory_hostname == _kube_turn and _kube_plan.node.around[_kube_moment] | length > 0

    - name: Hold the run at the cluster's gates
      ansible.builtin.include_tasks: gates.yml
      when: _kube_run.has_gates and _kube_moment == 'after'
