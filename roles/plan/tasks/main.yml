---
# The playbooks plan once, for all their plays.
- name: Probe the hosts and check all input
  ansible.builtin.include_tasks: check.yml
  when: _kube_flow is not defined
