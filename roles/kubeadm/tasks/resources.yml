---
- name: Converge the virtual IP, and repair the control plane
  baremetal.kube.converge:
    role: kubeadm
  when: _kube_plan.node.control_plane
