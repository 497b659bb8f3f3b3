---
- name: Ask the hosts outside this run that may know the cluster # noqa: run-once[task]
  baremetal.kube.probe:
    step: enrolment
    host: "{{ item }}"
  delegate_to: "{{ item }}"
  loop: "{{ _kube_probe.also_ask }}"
  run_once: true

- name: Find the cluster # noqa: run-once[task]
  baremetal.kube.plan:
    step: survey
    outsiders: "{{ _kube_probe.also_ask }}"
  run_once: true

- name: Plan the node
  baremetal.kube.plan:
    step: host_plan
  register: _kube_plan

- name: Stop if any host has a problem # noqa: run-once[task]
  baremetal.kube.plan:
    step: preflight
  run_once: true
  register: _kube_run
