---
- name: Give the hosts a user with sudo
  hosts: kube_control_plane:kube_workers
  gather_facts: false
  tasks:
    - name: Install sudo
      ansible.builtin.apt:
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
        src: "{{ ansible_ssh_private_key_file }}.pub"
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

- name: Cut the lab off
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Check that the second build changed nothing
      ansible.builtin.assert:
        that: _kube_built is not changed

    - name: Stop the file server and the registry
      ansible.builtin.command:
        argv: ["{{ playbook_dir }}/../../tests/lab/labctl", offline]
      changed_when: true
