---
- name: Join the worker
  ansible.builtin.import_playbook: baremetal.kube.join

- name: Give the control plane its routes
  ansible.builtin.import_playbook: baremetal.kube.routes
