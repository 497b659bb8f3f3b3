---
- name: Check that the inventory has a control plane
  ansible.builtin.import_playbook: flows/require_control_plane.yml

- name: Issue a user a kubeconfig
  hosts: kube_control_plane
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Ask the control planes
      baremetal.kube.probe:
        step: enrolment
        host: "{{ inventory_hostname }}"

    - name: Check the variables, and choose a control plane # noqa: run-once[task]
      baremetal.kube.cluster:
        step: user.choose
      register: _kube_chosen
      run_once: true

    - name: Issue the kubeconfig # noqa: run-once[task]
      baremetal.kube.cluster:
        step: user.issue
        server: "{{ _kube_chosen.server }}"
      delegate_to: "{{ _kube_chosen.host }}"
      run_once: true
