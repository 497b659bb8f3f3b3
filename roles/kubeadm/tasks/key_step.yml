---
- name: Change the encryption key, on {{ _kube_turn }} # noqa: run-once[task]
  baremetal.kube.cluster:
    step: keys.step
    number: "{{ _kube_step }}"
  delegate_to: "{{ _kube_turn }}"
  run_once: true
  any_errors_fatal: true
