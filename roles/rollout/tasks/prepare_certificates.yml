---
- name: Replace the certificates that have expired
  ansible.builtin.include_tasks: revive.yml
  when: _kube_run.revives

- name: Find out what the run has to do
  ansible.builtin.import_tasks: schedule.yml

- name: Add the new endpoint to the API server's certificate
  baremetal.kube.converge:
    role: kubeadm
    only: endpoint name
  when: _kube_run.moves
  any_errors_fatal: true
