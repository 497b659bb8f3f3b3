---
- name: Make the hosts a Kubernetes cluster, and keep them so
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: bootstrap
    _kube_hosts: kube_control_plane:kube_workers
