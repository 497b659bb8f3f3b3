---
- name: Renew the certificates
  ansible.builtin.import_playbook: baremetal.kube.rotate

- name: Replace the backup
  ansible.builtin.import_playbook: baremetal.kube.backup

- name: Restore it
  ansible.builtin.import_playbook: baremetal.kube.restore
