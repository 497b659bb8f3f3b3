---
- name: Check that the inventory has a control plane
  ansible.builtin.import_playbook: flows/require_control_plane.yml

- name: Make a working etcd from a surviving member
  hosts: kube_control_plane
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Check that the recovery is meant # noqa: run-once[task]
      baremetal.kube.cluster:
        step: recover.intent
      run_once: true

    - name: Ask each member how far its data goes
      baremetal.kube.cluster:
        step: recover.ask
      any_errors_fatal: true

    - name: Choose the member with the newest data # noqa: run-once[task]
      baremetal.kube.cluster:
        step: recover.choose
      register: _kube_chosen
      run_once: true

    - name: Stop the other members
      baremetal.kube.cluster:
        step: recover.stand_down
      when: inventory_hostname in _kube_chosen.others
      any_errors_fatal: true

    - name: Go on with that member alone
      baremetal.kube.cluster:
        step: recover.go_on
      when: inventory_hostname == _kube_chosen.survivor

- name: Report
  hosts: kube_control_plane
  strategy: linear
  gather_facts: false
  tasks:
    - name: Report the plan # noqa: run-once[task]
      baremetal.kube.report:
        step: foreseen
      run_once: true
