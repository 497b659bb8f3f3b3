---
- name: Make the directory for local volumes
  ansible.builtin.file:
    path: /srv/volumes
    state: directory
    mode: "0700"
