---
- name: Wait for the node's pod CIDR
  baremetal.kube.node_pod_cidrs:
    node_name: "{{ _kube_plan.node.name }}"
    timeout: "{{ _kube_plan.node.cni.timeout }}"
  when: _kube_on_bridge
  register: _kube_podcidr

- name: Read the pod CIDRs of all nodes # noqa: run-once[task]
  baremetal.kube.cluster_routes:
    leaving: "{{ _kube_leaving | default([]) }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_plan.node.cni.mode == 'bridge' and (_kube_run.has_admin or _kube_routes_only | default(false))
  register: _kube_routes

- name: Converge routes and masquerade
  baremetal.kube.pod_network:
    node_name: "{{ _kube_plan.node.name }}"
    pod_cidrs: "{{ _kube_podcidr.pod_cidrs }}"
    table: "{{ _kube_routes.table | default(omit) }}"
    masquerade: "{{ _kube_plan.node.cni.masquerade }}"
  when: _kube_on_bridge
  register: _kube_network
