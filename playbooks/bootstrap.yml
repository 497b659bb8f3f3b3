---
- name: Make the hosts a Kubernetes cluster
  hosts: kube_control_plane:kube_workers
  become: true
  gather_facts: false
  roles:
    - baremetal.kube.host
    - baremetal.kube.binaries
    - baremetal.kube.containerd
    - baremetal.kube.kubelet
    - baremetal.kube.kubeadm
    - baremetal.kube.cni
    - baremetal.kube.cilium_node
