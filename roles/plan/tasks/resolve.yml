---
- name: Ask the hosts outside this run that may know the cluster # noqa: run-once[task]
  baremetal.kube.node_probe:
    enrolment_only: true
  delegate_to: "{{ item }}"
  loop: "{{ _kube_probe.also_ask }}"
  run_once: true
  register: _kube_outsiders

- name: Find the cluster # noqa: run-once[task]
  baremetal.kube.cluster_survey:
  run_once: true
  register: _kube_survey

- name: Plan the node
  baremetal.kube.node_plan:
  register: _kube_plan

- name: Stop if any host has a problem # noqa: run-once[task]
  baremetal.kube.preflight:
  run_once: true
  register: _kube_run

- name: Verify the bundle # noqa: run-once[task]
  baremetal.kube.bundle_check:
  run_once: true
  when: _kube_run.uses_bundle
  register: _kube_bundle
