---
- name: Lose the quorum
  hosts: kube_control_plane
  become: true
  gather_facts: false
  vars:
    kubectl: /usr/local/bin/kubectl --kubeconfig=/etc/kubernetes/admin.conf --namespace=kube-system
    pki: /etc/kubernetes/pki/etcd
  tasks:
    - name: Find etcd's pod
      ansible.builtin.command: "{{ kubectl }} get pods --selector=component=etcd --output=name"
      changed_when: false
      register: pod

    - name: Add a second member to etcd, which never starts
      ansible.builtin.command: >-
        {{ kubectl }} exec {{ pod.stdout }} -- etcdctl --cacert={{ pki }}/ca.crt
        --cert={{ pki }}/healthcheck-client.crt --key={{ pki }}/healthcheck-client.key
        member add ghost --peer-urls=https://192.0.2.19:2380
      changed_when: true

- name: Regain it
  ansible.builtin.import_playbook: baremetal.kube.recover
