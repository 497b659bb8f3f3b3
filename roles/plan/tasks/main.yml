---
# The playbooks plan once, for all their plays.
- name: Probe the hosts and check all input
  ansible.builtin.include_tasks: check.yml
  when: _kube_flow is not defined

# Ansible repeats a dependency for each role until one of its tasks has run.
- name: Confirm that the host has a plan
  ansible.builtin.assert:
    that: _kube_plan is defined
    quiet: true
