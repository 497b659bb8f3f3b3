---
- name: Prepare the host for another CNI
  baremetal.kube.cilium_host:
  when: _kube_plan.node.cni.mode == 'cilium'

- name: Reconcile the node's CiliumNode
  baremetal.kube.cilium_registration:
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8
  when: _kube_plan.node.cni.mode == 'cilium'
