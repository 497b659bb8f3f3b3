---
- name: Give each node a drained turn for its packages, the operator's tasks and a reboot
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: maintain
    _kube_hosts: kube_control_plane:kube_workers
