---
- name: Let the nodes read each other's pod CIDRs # noqa: run-once[task]
  baremetal.kube.cluster:
    step: grant_routes
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.grants_routes == 'with the pod network'

- name: Wait for the node's pod CIDR
  baremetal.kube.podcidr_wait:
    node_name: "{{ _kube_plan.node.name }}"
    timeout: "{{ _kube_plan.node.cni.timeout }}"
  when:
    - _kube_on_bridge | bool
    # In check mode no host has joined, and no control plane was repaired.
    - not _kube_run.is_check or (_kube_plan.node.is_member and not _kube_run.is_down)
  register: _kube_podcidr
