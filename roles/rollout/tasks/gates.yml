---
- name: Wait for kube_cluster_gates # noqa: run-once[task]
  baremetal.kube.cluster:
    step: gates.wait
    moment: "{{ _kube_moment }}"
    hosts: "{{ ansible_play_batch if _kube_in_turn is defined else [_kube_turn] }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
