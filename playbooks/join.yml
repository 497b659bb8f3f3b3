---
- name: Join workers to an existing cluster
  hosts: kube_workers
  become: true
  gather_facts: false
  pre_tasks:
    - name: Leave the control planes as they are
      ansible.builtin.meta: end_host
      when: "'kube_control_plane' in group_names"
  roles:
    - baremetal.kube.host
    - baremetal.kube.binaries
    - baremetal.kube.containerd
    - baremetal.kube.kubelet
    - baremetal.kube.kubeadm
    - baremetal.kube.cni
    - baremetal.kube.cilium_node
