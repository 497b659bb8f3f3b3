---
- name: Prepare the host for Cilium
  baremetal.kube.converge:
    role: cilium_node
