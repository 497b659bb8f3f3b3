---
- name: Join workers to an existing cluster
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: join
    _kube_hosts: "kube_workers{{ ':!kube_control_plane' if 'kube_control_plane' in groups | default([]) else '' }}"
