---
- name: Converge containerd's configuration, service and images
  baremetal.kube.converge:
    role: containerd

# The playbooks do this at the end of the node's turn.
- name: Check that the node can still start a container
  baremetal.kube.enrol:
    step: trial
    runtime_only: true
  when: _kube_flow is not defined and _kube_plan.node.is_member
