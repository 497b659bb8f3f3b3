---
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: require_hosts.yml

# A play that matches no host succeeds, and a backup that was never taken must not.
- name: Check that the run has a control plane
  hosts: all
  strategy: linear
  gather_facts: false
  tasks:
    - name: Refuse a run without a control plane # noqa: run-once[task]
      baremetal.kube.plan:
        step: no_control_plane
      run_once: true
