---
- name: Apply changed settings to {{ _kube_turn }}
  baremetal.kube.converge:
    role: kubeadm
    only: control plane
  when: inventory_hostname == _kube_turn
  any_errors_fatal: true
