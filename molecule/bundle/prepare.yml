---
- name: Give the hosts a user with sudo
  hosts: kube_control_plane:kube_workers
  become: true
  gather_facts: false
  tasks:
    - name: Read the keys of the user who logs in
      ansible.builtin.slurp:
        src: ~/.ssh/authorized_keys
      become: false
      register: authorized

    - name: Install sudo
      ansible.builtin.package:
        name: sudo
        update_cache: true

    - name: Add the user
      ansible.builtin.user:
        name: deploy
        password: "*"

    - name: Make the user's SSH directory
      ansible.builtin.file:
        path: /home/deploy/.ssh
        state: directory
        owner: deploy
        mode: "0700"

    - name: Let the controller's key in
      ansible.builtin.copy:
        content: "{{ authorized.content | b64decode }}"
        dest: /home/deploy/.ssh/authorized_keys
        owner: deploy
        mode: "0600"

    - name: Allow the user to become root
      ansible.builtin.copy:
        content: |
          Defaults !fqdn
          deploy ALL=(ALL) NOPASSWD: ALL
        dest: /etc/sudoers.d/deploy
        mode: "0440"

- name: Build the bundle
  ansible.builtin.import_playbook: baremetal.kube.bundle

- name: Build it again
  ansible.builtin.import_playbook: baremetal.kube.bundle

- name: Cut the hosts off
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that the second build changed nothing
      ansible.builtin.assert:
        that: _kube_built is not changed

    - name: Keep them from the download sites and the registries
      ansible.builtin.include_tasks: "{{ scenario_hosts }}/offline.yml"
