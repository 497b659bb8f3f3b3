---
- name: Verify the cluster
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Read the nodes
      ansible.builtin.command: kubectl get nodes --output=json
      changed_when: false
      register: nodes

    - name: Check that every host is a Ready node
      ansible.builtin.assert:
        that:
          - found | map(attribute='metadata.name') | sort == groups.all | sort
          - ready | map(attribute='status') | unique == ['True']
      vars:
        found: "{{ (nodes.stdout | from_json)['items'] }}"
        ready: "{{ found | map(attribute='status.conditions') | flatten | selectattr('type', '==', 'Ready') }}"

    - name: Check that pods reach each other
      ansible.builtin.command:
        argv: [python, "{{ playbook_dir }}/../../tests/lab/demo.py"]
      changed_when: true
