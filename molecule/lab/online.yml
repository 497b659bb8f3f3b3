---
- name: Start the file server and the registry
  ansible.builtin.command:
    argv: ["{{ playbook_dir }}/../../tests/lab/labctl", online]
  changed_when: true
