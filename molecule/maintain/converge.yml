---
- name: Upgrade the system's packages
  ansible.builtin.import_playbook: baremetal.kube.maintain

- name: Issue a user a kubeconfig
  ansible.builtin.import_playbook: baremetal.kube.kubeconfig
