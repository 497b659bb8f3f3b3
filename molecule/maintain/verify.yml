---
- name: Verify the kubeconfig and the archive
  hosts: kube_control_plane
  gather_facts: false
  tasks:
    - name: Check that the API server knows the user
      ansible.builtin.command:
        cmd: /usr/local/bin/kubectl --kubeconfig=/dev/stdin auth whoami --output=jsonpath={.status.userInfo.username}
        stdin: "{{ lookup('ansible.builtin.file', kube_user_kubeconfig_path) }}"
      changed_when: false
      register: user
      failed_when: user.stdout != kube_user_name

    - name: Check that the archive has the host's files # noqa: command-instead-of-module
      ansible.builtin.command:
        argv: [tar, --list, --file, "{{ kube_diagnose_path }}"]
      delegate_to: localhost
      changed_when: false
      register: listed
      failed_when: listed.rc != 0 or ('hosts/' ~ inventory_hostname ~ '/') not in listed.stdout

- name: Verify the cluster
  ansible.builtin.import_playbook: ../shared/verify.yml
