---
- name: Converge the virtual IP, the endpoint and the timers, and repair the control plane
  baremetal.kube.converge:
    role: kubeadm
  when: _kube_plan.node.control_plane or _kube_in_turn is defined
