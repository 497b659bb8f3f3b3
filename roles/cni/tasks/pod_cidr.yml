---
- name: Let the nodes read each other's pod CIDRs # noqa: run-once[task]
  baremetal.kube.cluster_routes:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.grants_routes == 'with the network'

- name: Wait for the node's pod CIDR
  baremetal.kube.node_pod_cidrs:
    node_name: "{{ _kube_plan.node.name }}"
    timeout: "{{ _kube_plan.node.cni.timeout }}"
  when: _kube_on_bridge | bool
  register: _kube_podcidr
