---
- name: Stop the file server and the registry
  ansible.builtin.command:
    argv: ["{{ playbook_dir }}/../../tests/lab/labctl", offline]
  changed_when: true
