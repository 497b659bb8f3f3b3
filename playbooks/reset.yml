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
      baremetal.kube.reset_plan:
      run_once: true
      register: _kube_intent

    - name: Ask the named hosts and the control planes # noqa: run-once[task]
      baremetal.kube.node_probe:
        enrolment_only: true
      delegate_to: "{{ item }}"
      loop: "{{ _kube_intent.ask }}"
      run_once: true
      register: _kube_asked

    - name: Check that the rest of the cluster can do without them # noqa: run-once[task]
      baremetal.kube.reset_plan:
        probed: "{{ _kube_asked.results }}"
      run_once: true
      register: _kube_run

    - name: Check that the drain would lose no pod and no data
      baremetal.kube.node_drain:
        state: checked
        nodes: ["{{ _kube_run.reset.steps[inventory_hostname].terms }}"]
      delegate_to: "{{ _kube_run.api_host }}"
      # sshd allows ten sessions on one connection.
      throttle: 8
      when: _kube_run.reset.steps[inventory_hostname].in_cluster | default(false)
      any_errors_fatal: true

    # A play picks its hosts before it has any host's variables. An inventory may have another name for localhost.
    - name: Hand the order to the next play # noqa: run-once[task]
      ansible.builtin.set_fact:
        _kube_reset: "{{ _kube_run.reset }}"
      run_once: true
      delegate_to: "{{ hostvars.localhost.inventory_hostname }}"
      delegate_facts: true

- name: Remove the hosts, one at a time
  hosts: "{{ hostvars.localhost._kube_reset.hosts | default('!all') }}"
  serial: 1
  strategy: linear
  become: true
  gather_facts: false
  vars:
    _kube_step: "{{ hostvars.localhost._kube_reset.steps[inventory_hostname] }}"
  tasks:
    - name: Check that etcd keeps its quorum
      baremetal.kube.etcd_member_removal:
        node_name: "{{ _kube_step.name }}"
        addresses: "{{ _kube_step.addresses }}"
        check_only: true
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.leaves_etcd

    - name: Drain the node
      baremetal.kube.node_drain:
        state: drained
        nodes: ["{{ _kube_step.terms }}"]
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.in_cluster

    - name: Remove the etcd member
      baremetal.kube.etcd_member_removal:
        node_name: "{{ _kube_step.name }}"
        addresses: "{{ _kube_step.addresses }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.leaves_etcd

    - name: Take Kubernetes off the host
      baremetal.kube.node_reset:
        machine_id: "{{ _kube_step.machine_id }}"
      when: _kube_step.machine_id is not none

    - name: Delete the Node
      baremetal.kube.node_delete:
        node_name: "{{ _kube_step.name }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.in_cluster
