---
- name: Create the scenario's hosts
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Replace the lab's hosts by blank ones
      ansible.builtin.command:
        argv:
          - "{{ playbook_dir }}/../../tests/lab/labctl"
          - hosts
          - --control-planes={{ scenario_control_planes }}
          - --workers={{ scenario_workers }}
      changed_when: true
