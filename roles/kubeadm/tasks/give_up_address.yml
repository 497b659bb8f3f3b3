---
- name: Give up the former virtual IP on {{ _kube_turn }}
  baremetal.kube.converge:
    role: kubeadm
    only: virtual IP
    has_moved: true
  when: inventory_hostname == _kube_turn
  any_errors_fatal: true
