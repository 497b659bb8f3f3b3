---
- name: Probe the host
  baremetal.kube.probe:
    step: facts
  register: _kube_probe

- name: Leave a host that does not answer to the report
  ansible.builtin.meta: end_host
  when: _kube_probe.finding is defined

- name: Plan from the probes
  ansible.builtin.import_role:
    name: baremetal.kube.plan
    tasks_from: resolve

- name: Find out what a run would change
  baremetal.kube.probe:
    step: inspection

- name: Compare the Nodes and the kubelets' effective settings # noqa: run-once[task]
  baremetal.kube.cluster:
    step: audit
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
