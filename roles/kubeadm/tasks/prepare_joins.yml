---
- name: Draw a token and a certificate key, and order the joins # noqa: run-once[task]
  baremetal.kube.enrol:
    step: order
  run_once: true
  register: _kube_joins

- name: Join the new hosts
  block:
    - name: Join the control planes, one at a time
      ansible.builtin.include_tasks: join_control_plane.yml
      loop: "{{ _kube_joins.turns | selectattr('control_plane') | list }}"
      loop_control:
        loop_var: _kube_join
        label: "{{ _kube_join.hosts[0] }}"

    - name: Join the workers
      ansible.builtin.include_tasks: join_workers.yml
      loop: "{{ _kube_joins.turns | rejectattr('control_plane') | list }}"
      loop_control:
        loop_var: _kube_join
        label: "{{ _kube_join.hosts | length }} from {{ _kube_join.hosts[0] }}"

  always:
    - name: Let the join token end soon # noqa: run-once[task]
      baremetal.kube.enrol:
        step: token
      delegate_to: "{{ _kube_run.api_host }}"
      run_once: true
      when: _kube_run.needs_token
