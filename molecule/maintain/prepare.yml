---
- name: Make a cluster
  ansible.builtin.import_playbook: baremetal.kube.bootstrap
