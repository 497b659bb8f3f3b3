---
# The plays that bootstrap, join and upgrade share. They differ in their hosts and their checks.
# The plan has checked every variable, so the roles need not validate them again.
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: require_hosts.yml

- name: Plan
  hosts: "{{ _kube_hosts | default('!all') }}"
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Plan, and prepare the rollout
      block:
        - name: Probe the hosts and check all input
          ansible.builtin.import_role:
            name: baremetal.kube.plan
            tasks_from: check
            rolespec_validate: false

        - name: Prepare the rollout
          ansible.builtin.import_role:
            name: baremetal.kube.rollout
            tasks_from: prepare
            rolespec_validate: false
      always:
        - name: Report where the run stopped # noqa: run-once[task]
          baremetal.kube.run_report:
            stopped: true
          run_once: true
          when: not ansible_play_batch

- name: Change the live nodes in batches
  hosts: "{{ hostvars.localhost._kube_turns.hosts | default('!all') }}"
  serial: "{{ hostvars.localhost._kube_turns.sizes | default(1) }}"
  strategy: linear
  become: true
  gather_facts: false
  vars:
    _kube_in_rollout: true
  tasks:
    - name: Give each node its turn
      block:
        - name: Change the node safely
          ansible.builtin.import_role:
            name: baremetal.kube.rollout
            rolespec_validate: false
      always:
        - name: Report where the run stopped # noqa: run-once[task]
          baremetal.kube.run_report:
            stopped: true
          run_once: true
          when: not ansible_play_batch

- name: Set up the new nodes and the cluster
  hosts: "{{ _kube_hosts | default('!all') }}"
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Set up the new nodes and the cluster
      block:
        - name: Prepare the new hosts
          ansible.builtin.include_role:
            name: baremetal.kube.rollout
            tasks_from: apply
            rolespec_validate: false
          when: not _kube_plan.node.is_member

        - name: Enrol the new hosts, and converge the cluster's settings
          ansible.builtin.import_role:
            name: baremetal.kube.kubeadm
            rolespec_validate: false

        - name: Connect the nodes that have no working pod network, and try a pod on them
          ansible.builtin.include_role:
            name: baremetal.kube.cni
            rolespec_validate: false
          when: _kube_drift.needs_trial

        - name: Prepare for Cilium
          ansible.builtin.include_role:
            name: baremetal.kube.cilium_node
            rolespec_validate: false
          when: _kube_plan.node.cni.mode == 'cilium'
      always:
        - name: Report the plan # noqa: run-once[task]
          baremetal.kube.run_report:
          run_once: true
