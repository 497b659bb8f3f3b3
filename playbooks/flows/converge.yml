---
# The three plays that bootstrap, join and upgrade share. They differ in their hosts and their checks.
# The plan has checked every variable, so the roles need not validate them again.
- name: Plan
  hosts: "{{ _kube_hosts | default('!all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Probe the hosts and check all input
      ansible.builtin.import_role:
        name: baremetal.kube.plan
        tasks_from: check
        rolespec_validate: false

    - name: Find out what would change on the live nodes
      baremetal.kube.node_inspect:
      register: _kube_drift

    - name: Order the rollout # noqa: run-once[task]
      baremetal.kube.rollout_schedule:
      run_once: true
      register: _kube_schedule

    # A play picks its hosts before it has any host's variables.
    - name: Hand the order to the next play # noqa: run-once[task]
      ansible.builtin.set_fact:
        _kube_turns: "{{ _kube_schedule.turns }}"
      run_once: true
      delegate_to: localhost
      delegate_facts: true

    - name: Adopt the node
      baremetal.kube.node_adopt:
      when: _kube_plan.node.is_foreign

    - name: Take a snapshot of etcd # noqa: run-once[task]
      baremetal.kube.etcd_snapshot:
        name: "{{ _kube_schedule.snapshot }}"
      delegate_to: "{{ _kube_run.api_host }}"
      run_once: true
      when: _kube_schedule.snapshot is not none

- name: Change the live nodes in batches
  hosts: "{{ hostvars.localhost._kube_turns.hosts | default('!all') }}"
  serial: "{{ hostvars.localhost._kube_turns.sizes | default(1) }}"
  become: true
  gather_facts: false
  vars:
    _kube_in_rollout: true
  tasks:
    - name: Change the node safely
      ansible.builtin.import_role:
        name: baremetal.kube.rollout
        rolespec_validate: false

- name: Set up the new nodes and the cluster
  hosts: "{{ _kube_hosts | default('!all') }}"
  become: true
  gather_facts: false
  tasks:
    - name: Prepare the new hosts
      ansible.builtin.include_role:
        name: baremetal.kube.rollout
        tasks_from: apply
      when: not _kube_plan.node.is_member

    - name: Enrol the new hosts, and converge the cluster's settings
      ansible.builtin.import_role:
        name: baremetal.kube.kubeadm
        rolespec_validate: false

    - name: Converge the pod network
      ansible.builtin.include_role:
        name: baremetal.kube.cni
        rolespec_validate: false
      when: not _kube_schedule.network_is_settled

    - name: Prepare for Cilium
      ansible.builtin.include_role:
        name: baremetal.kube.cilium_node
        rolespec_validate: false
      when: _kube_plan.node.cni.mode == 'cilium'

    - name: Report the plan # noqa: run-once[task]
      baremetal.kube.run_report:
      run_once: true
