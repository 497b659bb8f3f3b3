---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: baremetal.kube.upgrade

- name: Audit it
  ansible.builtin.import_playbook: baremetal.kube.audit
  vars:
    kube_audit_fail_on_drift: "{{ not ansible_check_mode }}"
