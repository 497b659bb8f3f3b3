---
- name: Find out what would change on the live nodes
  baremetal.kube.probe:
    step: inspection
  register: _kube_drift

- name: Order the rollout, check its drains, and save etcd before an upgrade # noqa: run-once[task]
  baremetal.kube.cluster:
    step: schedule
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  register: _kube_schedule

# A play picks its hosts before it has any host's variables. An inventory may have another name for localhost.
# The order is kept by flow, since one whose plan matches no host must not take that of an earlier import.
- name: Hand the order to the next plays # noqa: run-once[task]
  ansible.builtin.set_fact:
    _kube_order: "{{ {_kube_flow: _kube_schedule.order} }}"
  run_once: true
  delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
  delegate_facts: true
