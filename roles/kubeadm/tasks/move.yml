---
- name: Move kube-proxy and cluster-info to the new endpoint # noqa: run-once[task]
  baremetal.kube.cluster:
    step: move_endpoint
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true

- name: Give up the former virtual IP, one control plane at a time
  ansible.builtin.include_tasks: give_up_address.yml
  loop: "{{ _kube_run.reconfigure }}"
  loop_control:
    loop_var: _kube_turn
