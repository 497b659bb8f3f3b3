---
# The plays that bootstrap, join, upgrade, maintain, rotate and restore share. They differ in their hosts and checks.
# The plan has checked every variable, so the roles need not validate them again.
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: require_hosts.yml
  # Every task runs for any component, and the plan leaves the others out.
  tags: &components
    - "{{ 'kube' if 'host' in ansible_skip_tags else 'host' }}"
    - "{{ 'kube' if 'containerd' in ansible_skip_tags else 'containerd' }}"
    - "{{ 'kube' if 'kubelet' in ansible_skip_tags else 'kubelet' }}"
    - "{{ 'kube' if 'cni' in ansible_skip_tags else 'cni' }}"
    - "{{ 'kube' if 'control_plane' in ansible_skip_tags else 'control_plane' }}"
    - "{{ 'kube' if 'addons' in ansible_skip_tags else 'addons' }}"

- name: Plan
  hosts: "{{ _kube_hosts | default('!all') }}"
  strategy: linear
  become: true
  gather_facts: false
  tags: *components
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
          baremetal.kube.report:
            step: stopped
          run_once: true
          when: not ansible_play_batch

- name: Change the live nodes in batches
  hosts: "{{ hostvars.localhost._kube_order[_kube_flow].turns | default('!all') }}"
  serial: "{{ hostvars.localhost._kube_order[_kube_flow].sizes | default(1) }}"
  strategy: linear
  become: true
  gather_facts: false
  tags: *components
  vars:
    _kube_in_turn: true
    _kube_due: "{{ _kube_armed.resources }}"
    _kube_roles: "{{ _kube_armed.roles }}"
  tasks:
    - name: Give each node its turn
      block:
        - name: Change the node safely
          ansible.builtin.import_role:
            name: baremetal.kube.rollout
            rolespec_validate: false
      always:
        - name: Report where the run stopped # noqa: run-once[task]
          baremetal.kube.report:
            step: stopped
          run_once: true
          when: not ansible_play_batch

- name: Set up the new nodes and the cluster
  hosts: "{{ hostvars.localhost._kube_order[_kube_flow].afterwards | default('!all') }}"
  strategy: linear
  become: true
  gather_facts: false
  tags: *components
  vars:
    _kube_due: "{{ _kube_drift.resources }}"
    _kube_roles: "{{ _kube_drift.roles }}"
  tasks:
    - name: Set up the new nodes and the cluster
      block:
        - name: Do what needs no turn
          ansible.builtin.import_role:
            name: baremetal.kube.rollout
            tasks_from: afterwards
            rolespec_validate: false
      always:
        - name: Report where the run stopped # noqa: run-once[task]
          baremetal.kube.report:
            step: stopped
          run_once: true
          when: not ansible_play_batch

- name: Report
  hosts: "{{ _kube_hosts | default('!all') }}"
  strategy: linear
  gather_facts: false
  tags: *components
  tasks:
    - name: Report the plan # noqa: run-once[task]
      baremetal.kube.report:
        step: finished
      run_once: true
