---
- name: Converge containerd's configuration and service
  baremetal.kube.containerd_service:
    replaced: "{{ _kube_binaries.paths | default([]) }}"

- name: Import the bundle's images
  baremetal.kube.node_images:
  when: _kube_plan.node.bundle is mapping

# The playbooks do this at the end of the node's turn.
- name: Check that the node can still start a container
  baremetal.kube.node_ready:
    runtime_only: true
  when: _kube_flow is not defined and _kube_plan.node.is_member
