---
- name: Check that the inventory has a control plane
  ansible.builtin.import_playbook: flows/require_control_plane.yml

- name: Check the backup
  hosts: kube_control_plane
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Check that the restore is meant # noqa: run-once[task]
      baremetal.kube.enrol:
        step: rebuild.intent
      register: _kube_chosen
      run_once: true

    - name: Read all of the backup # noqa: run-once[task]
      baremetal.kube.enrol:
        step: rebuild.read
      delegate_to: "{{ _kube_chosen.host }}"
      run_once: true

- name: Rebuild the control planes
  ansible.builtin.import_playbook: flows/converge.yml
  vars:
    _kube_flow: restore
    _kube_hosts: kube_control_plane
