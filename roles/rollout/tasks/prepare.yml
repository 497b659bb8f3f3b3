---
# A task that is skipped prints a line for each host, so the usual run has none for the rare cases.
- name: Prepare the rollout
  ansible.builtin.include_tasks: "{{ 'prepare_certificates.yml' if _kube_run.revives or _kube_run.moves else 'schedule.yml' }}"
