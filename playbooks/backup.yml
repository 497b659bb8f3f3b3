---
- name: Check that the inventory has a control plane
  ansible.builtin.import_playbook: flows/require_control_plane.yml

- name: Back up the cluster
  hosts: kube_control_plane
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Ask the control planes
      baremetal.kube.probe:
        step: enrolment
        host: "{{ inventory_hostname }}"

    - name: Choose a control plane, and check where the backup goes # noqa: run-once[task]
      baremetal.kube.cluster:
        step: backup.choose
      register: _kube_chosen
      run_once: true

    - name: Take a backup # noqa: run-once[task]
      baremetal.kube.cluster:
        step: backup.take
      delegate_to: "{{ _kube_chosen.host }}"
      register: _kube_taken
      run_once: true

    - name: Prove it by a rehearsal # noqa: run-once[task]
      baremetal.kube.cluster:
        step: backup.prove
        path: "{{ _kube_taken.path }}"
        host: "{{ _kube_chosen.host }}"
      delegate_to: "{{ _kube_chosen.host }}"
      run_once: true

    - name: Fetch it to the controller # noqa: run-once[task]
      baremetal.kube.cluster:
        step: backup.fetch
        path: "{{ _kube_taken.path }}"
      delegate_to: "{{ _kube_chosen.host }}"
      run_once: true
