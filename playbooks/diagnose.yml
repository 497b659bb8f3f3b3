---
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: flows/require_hosts.yml

- name: Audit the cluster
  hosts: kube_control_plane:kube_workers
  strategy: linear
  become: true
  gather_facts: false
  vars:
    _kube_flow: audit
  tasks:
    # If such a host were the first, it would fail each task that runs once for all.
    - name: Leave out a host whose connection variables cannot be evaluated
      ansible.builtin.assert:
        that: true
        quiet: true

    - name: Check where the archive goes # noqa: run-once[task]
      baremetal.kube.cluster:
        step: diagnose.begin
      register: _kube_diagnosis
      run_once: true

    - name: Audit as far as the hosts and the variables allow
      block:
        - name: Audit the hosts
          ansible.builtin.import_tasks: tasks/audit.yml
      rescue:
        - name: Go on without the rest of the audit
          baremetal.kube.cluster:
            step: diagnose.note_failure

- name: Collect logs and state
  hosts: kube_control_plane:kube_workers
  strategy: linear
  become: true
  gather_facts: false
  tasks:
    - name: Find the inventory's secrets, to mask them # noqa: run-once[task]
      baremetal.kube.cluster:
        step: diagnose.find_secrets
      register: _kube_asking
      run_once: true

    - name: Collect from the API # noqa: run-once[task]
      baremetal.kube.cluster:
        step: diagnose.ask_api
      delegate_to: "{{ _kube_asking.api_host }}"
      run_once: true

    - name: Collect from the host
      baremetal.kube.cluster:
        step: diagnose.collect
        hours: "{{ _kube_diagnosis.hours }}"

    - name: Write the archive # noqa: run-once[task]
      baremetal.kube.cluster:
        step: diagnose.write
        path: "{{ _kube_diagnosis.path }}"
        hours: "{{ _kube_diagnosis.hours }}"
      run_once: true
