---
- name: Check that the inventory has nodes
  ansible.builtin.import_playbook: flows/require_hosts.yml

- name: Compare the inventory, the files and the running processes
  hosts: kube_control_plane:kube_workers
  strategy: linear
  become: true
  gather_facts: false
  vars:
    _kube_flow: audit
  tasks:
    - name: Probe the host
      baremetal.kube.probe:
        step: facts
      register: _kube_probe

    - name: Leave a host that does not answer to the report
      ansible.builtin.meta: end_host
      when: _kube_probe.finding is defined

    - name: Plan from the probes
      ansible.builtin.import_role:
        name: baremetal.kube.plan
        tasks_from: resolve

    - name: Find out what a run would change
      baremetal.kube.probe:
        step: inspection

    - name: Compare the Nodes and the kubelets' effective settings # noqa: run-once[task]
      baremetal.kube.cluster:
        step: audit
      delegate_to: "{{ _kube_run.api_host }}"
      run_once: true

- name: Report
  hosts: kube_control_plane:kube_workers
  strategy: linear
  gather_facts: false
  tasks:
    - name: Report the findings # noqa: run-once[task]
      baremetal.kube.report:
        step: audit
      run_once: true
      register: _kube_reported

    # Ansible drops the statistics of a task that fails, and with them AWX's artifact.
    - name: Fail on the findings # noqa: run-once[task]
      ansible.builtin.fail:
        msg: "{{ _kube_reported.verdict }}"
      run_once: true
      when: _kube_reported.verdict is defined
