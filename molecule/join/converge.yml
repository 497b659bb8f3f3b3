---
- name: Join the worker
  ansible.builtin.import_playbook: baremetal.kube.join

- name: Have all nodes keep their routes
  ansible.builtin.import_playbook: baremetal.kube.routes
