---
- name: Make a cluster without workers
  hosts: kube_control_plane
  become: true
  gather_facts: false
  roles:
    - baremetal.kube.host
    - baremetal.kube.binaries
    - baremetal.kube.containerd
    - baremetal.kube.kubelet
    - baremetal.kube.kubeadm
    - baremetal.kube.cni
