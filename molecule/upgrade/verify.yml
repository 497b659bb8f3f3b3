---
- name: Verify the upgrade
  hosts: kube_control_plane
  become: true
  gather_facts: false
  tasks:
    - name: Ask the running containerd
      ansible.builtin.command: /usr/local/bin/ctr version
      changed_when: false
      register: versions

    - name: Read its configuration
      ansible.builtin.slurp:
        src: /etc/containerd/config.toml
      register: config

    - name: Check both
      ansible.builtin.assert:
        that:
          - "'2.1.9' in versions.stdout.split('Server:')[1]"
          - "'version = 3' in config.content | b64decode"
