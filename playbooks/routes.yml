---
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: flows/require_hosts.yml

- name: Have the nodes keep the routes between their pods
  hosts: kube_control_plane:kube_workers
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Route pod traffic
      ansible.builtin.import_role:
        name: baremetal.kube.cni
        tasks_from: routes
      vars:
        _kube_routes_only: true
