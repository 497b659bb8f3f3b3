---
- name: Collect logs and state
  ansible.builtin.import_playbook: baremetal.kube.diagnose
