---
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: flows/require_hosts.yml

- name: Plan the reset
  hosts: kube_control_plane:kube_workers
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    # None of this runs on the play's own hosts, which may be dead.
    - name: Check that the reset is meant # noqa: run-once[task]
      baremetal.kube.reset:
        step: intent
      run_once: true
      register: _kube_intent

    - name: Ask the named hosts and the control planes # noqa: run-once[task]
      baremetal.kube.probe:
        step: enrolment
        host: "{{ item }}"
      delegate_to: "{{ item }}"
      loop: "{{ _kube_intent.ask }}"
      run_once: true

    - name: Check that the rest of the cluster can do without them # noqa: run-once[task]
      baremetal.kube.reset:
        step: order
      run_once: true
      register: _kube_run

    - name: Check that the drain would lose no pod and no data
      baremetal.kube.reset:
        step: check_drain
      delegate_to: "{{ _kube_run.api_host }}"
      # sshd allows ten sessions on one connection.
      throttle: 8
      when: _kube_run.removals[inventory_hostname].in_cluster | default(false)
      any_errors_fatal: true

    # A play picks its hosts before it has any host's variables. An inventory may have another name for localhost.
    - name: Hand the order to the next play # noqa: run-once[task]
      ansible.builtin.set_fact:
        _kube_leaving: "{{ _kube_run.hosts }}"
      run_once: true
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true

- name: Remove the hosts, one at a time
  hosts: "{{ hostvars.localhost._kube_leaving | default('!all') }}"
  serial: 1
  strategy: linear
  become: true
  gather_facts: false
  vars:
    _kube_removal: "{{ _kube_run.removals[inventory_hostname] }}"
  tasks:
    - name: Check that etcd keeps its quorum
      baremetal.kube.reset:
        step: check_quorum
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_removal.leaves_etcd

    - name: Drain the node
      baremetal.kube.reset:
        step: drain
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_removal.in_cluster

    - name: Remove the etcd member
      baremetal.kube.reset:
        step: leave_etcd
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_removal.leaves_etcd

    - name: Take Kubernetes off the host
      baremetal.kube.reset:
        step: empty_host
      when: _kube_removal.machine_id is not none

    - name: Delete the Node
      baremetal.kube.reset:
        step: delete_node
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_removal.in_cluster

- name: Report
  hosts: kube_control_plane:kube_workers
  strategy: linear
  gather_facts: false
  tasks:
    - name: Report the plan # noqa: run-once[task]
      baremetal.kube.report:
        step: foreseen
      run_once: true
