---
- name: Connect the lab again
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Start the file server and the registry
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../tests/lab/labctl", online]
      changed_when: true

    - name: Remove the bundle
      ansible.builtin.file:
        path: "{{ kube_bundle_path }}"
        state: absent
