---
- name: Join the control plane {{ _kube_turn }}
  baremetal.kube.kubeadm_node:
    kubelet_flags: "{{ _kube_envfile.flags | default([]) }}"
  when: inventory_hostname == _kube_turn
  any_errors_fatal: true
