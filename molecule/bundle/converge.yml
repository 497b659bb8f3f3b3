---
- name: Bootstrap the cluster
  ansible.builtin.import_playbook: baremetal.kube.bootstrap
  vars:
    ansible_user: deploy
