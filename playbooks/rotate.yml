---
- name: Check that the inventory has a control plane
  ansible.builtin.import_playbook: flows/require_control_plane.yml

- name: Replace what kube_rotate names, one control plane at a time
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: rotate
    _kube_hosts: kube_control_plane
