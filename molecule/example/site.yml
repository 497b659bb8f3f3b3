---
- name: Run the site's own roles
  hosts: kube_control_plane:kube_workers
  become: true
  gather_facts: false
  roles:
    - local_storage

- name: Make or change the cluster
  ansible.builtin.import_playbook: baremetal.kube.bootstrap
