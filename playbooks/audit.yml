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
    - name: Audit the hosts
      ansible.builtin.import_tasks: tasks/audit.yml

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
