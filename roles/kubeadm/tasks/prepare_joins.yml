---
- name: Draw a token and a certificate key # noqa: run-once[task]
  baremetal.kube.join_secrets:
  run_once: true
  no_log: true
  register: _kube_secrets

- name: Create a short-lived join token # noqa: run-once[task]
  baremetal.kube.join_token:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.needs_token
  register: _kube_token

- name: Share the certificates with the new control planes # noqa: run-once[task]
  baremetal.kube.control_plane_certificates:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.new_control_planes | length > 0

- name: Join the control planes, one at a time
  ansible.builtin.include_tasks: join_control_plane.yml
  loop: "{{ _kube_run.new_control_planes }}"
  loop_control:
    loop_var: _kube_turn
