---
- name: Destroy the scenario's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Remove the lab's hosts
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../tests/lab/labctl", hosts, --control-planes=0, --workers=0]
      changed_when: true
