---
- name: Refresh the routes between the nodes' pods
  hosts: "{{ _kube_hosts | default('kube_control_plane:kube_workers') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Route pod traffic
      ansible.builtin.import_role:
        name: baremetal.kube.cni
        tasks_from: routes
      vars:
        _kube_routes_only: true
