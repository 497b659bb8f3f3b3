---
- name: Reset the host
  ansible.builtin.import_playbook: baremetal.kube.reset
