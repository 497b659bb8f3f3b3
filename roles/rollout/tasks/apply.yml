---
- name: Prepare the operating system
  ansible.builtin.import_role:
    name: baremetal.kube.host
    rolespec_validate: false

# An adopted node keeps its own programs and units until a setting changes.
- name: Install the programs
  ansible.builtin.import_role:
    name: baremetal.kube.binaries
    rolespec_validate: false
  when: not _kube_plan.node.as_adopted

- name: Converge containerd
  ansible.builtin.import_role:
    name: baremetal.kube.containerd
    rolespec_validate: false
  when: not _kube_plan.node.as_adopted

- name: Run kubeadm's part of the upgrade
  baremetal.kube.kubeadm_upgrade:
  when: _kube_plan.node.upgrade or _kube_plan.node.renew_certificates

- name: Converge the kubelet
  ansible.builtin.import_role:
    name: baremetal.kube.kubelet
    rolespec_validate: false
  when: not _kube_plan.node.as_adopted
