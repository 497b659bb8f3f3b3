---
- name: Make a cluster
  ansible.builtin.import_playbook: baremetal.kube.bootstrap

- name: Take a backup that check mode can read
  ansible.builtin.import_playbook: baremetal.kube.backup
