---
- name: Verify the site
  hosts: kube_control_plane
  become: true
  gather_facts: false
  tasks:
    - name: Check that the nodes have room for the site's number of pods
      ansible.builtin.command: >-
        /usr/local/bin/kubectl --kubeconfig=/etc/kubernetes/admin.conf
        wait nodes --all --for=jsonpath={.status.capacity.pods}=150 --timeout=0
      changed_when: false

    - name: Check that the directory for volumes is there
      ansible.builtin.command: test -d /srv/volumes
      changed_when: false
