---
- name: Make a cluster on an older containerd
  ansible.builtin.import_playbook: baremetal.kube.bootstrap
  vars:
    kube_containerd_version: 1.7.24
