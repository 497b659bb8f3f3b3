---
- name: Connect the hosts again
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Let them reach the download sites and the registries
      ansible.builtin.include_tasks: "{{ scenario_hosts }}/online.yml"

    - name: Remove the bundle
      ansible.builtin.file:
        path: "{{ kube_bundle_path }}"
        state: absent
