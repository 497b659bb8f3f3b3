---
- name: Find out what would change on the live nodes
  baremetal.kube.node_inspect:
  register: _kube_drift

- name: Order the rollout # noqa: run-once[task]
  baremetal.kube.rollout_schedule:
  run_once: true
  register: _kube_schedule

- name: Check that no drain would lose a pod or its data # noqa: run-once[task]
  baremetal.kube.node_drain:
    state: checked
    nodes: "{{ _kube_schedule.drains }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_schedule.drains | length > 0

# A play picks its hosts before it has any host's variables. An inventory may have another name for localhost.
- name: Hand the order to the next play # noqa: run-once[task]
  ansible.builtin.set_fact:
    _kube_turns: "{{ _kube_schedule.turns }}"
  run_once: true
  delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
  delegate_facts: true

- name: Let the nodes read each other's pod CIDRs # noqa: run-once[task]
  baremetal.kube.cluster_routes:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.grants_routes == 'first'

- name: Adopt the node
  baremetal.kube.node_adopt:
  when: _kube_plan.node.is_foreign

- name: Take a snapshot of etcd # noqa: run-once[task]
  baremetal.kube.etcd_snapshot:
    name: "{{ _kube_schedule.snapshot }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_schedule.snapshot is not none
