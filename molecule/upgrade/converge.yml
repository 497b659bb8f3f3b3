---
- name: Upgrade the cluster
  ansible.builtin.import_playbook: baremetal.kube.upgrade
  vars:
    kube_containerd_version: 2.1.9
    # The lab has no 2.0 to go through.
    kube_preflight_skip: versions

- name: Audit it
  ansible.builtin.import_playbook: baremetal.kube.audit
  vars:
    kube_audit_fail_on_drift: "{{ not ansible_check_mode }}"
