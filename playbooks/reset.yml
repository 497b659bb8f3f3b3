---
- name: Plan the reset
  hosts: kube_control_plane:kube_workers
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

    # A play picks its hosts before it has any host's variables.
    - name: Hand the order to the next plays # noqa: run-once[task]
      ansible.builtin.set_fact:
        _kube_reset: "{{ _kube_run.reset }}"
      run_once: true
      delegate_to: localhost
      delegate_facts: true

- name: Remove the hosts, one at a time
  hosts: "{{ hostvars.localhost._kube_reset.hosts | default('!all') }}"
  serial: 1
  become: true
  gather_facts: false
  vars:
    _kube_step: "{{ hostvars.localhost._kube_reset.steps[inventory_hostname] }}"
  tasks:
    - name: Check that etcd keeps its quorum
      baremetal.kube.etcd_member_removal:
        node_name: "{{ _kube_step.name }}"
        check_only: true
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.leaves_etcd

    - name: Drain the node
      baremetal.kube.node_drain:
        node_name: "{{ _kube_step.name }}"
        state: drained
        wait: "{{ _kube_step.is_running }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.in_cluster

    - name: Remove the etcd member
      baremetal.kube.etcd_member_removal:
        node_name: "{{ _kube_step.name }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.leaves_etcd

    - name: Take Kubernetes off the host
      baremetal.kube.node_reset:
      when: _kube_step.reachable

    - name: Delete the Node
      baremetal.kube.node_delete:
        node_name: "{{ _kube_step.name }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_step.in_cluster

- name: Drop the routes to the removed nodes
  ansible.builtin.import_playbook: routes.yml
  vars:
    _kube_hosts: "{{ hostvars.localhost._kube_reset.others | default('!all') }}"
    _kube_leaving: "{{ hostvars.localhost._kube_reset.steps.values() | map(attribute='name') | list }}"
