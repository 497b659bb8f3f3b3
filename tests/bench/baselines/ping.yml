---
- name: Do the least that a playbook can do on a host
  hosts: kube_control_plane:kube_workers
  become: true
  gather_facts: false
  tasks:
    - name: Ping
      ansible.builtin.ping:
