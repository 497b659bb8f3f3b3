---
- name: Upgrade the control planes, and then the workers
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: upgrade
    _kube_hosts: kube_control_plane:kube_workers
