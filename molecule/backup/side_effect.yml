---
- name: Lose the quorum
  hosts: localhost
  gather_facts: false
  tasks:
    - name: Add a second member to etcd, which never starts
      ansible.builtin.command: >-
        kubectl exec --namespace=kube-system etcd-cp1 -- etcdctl --cacert={{ pki }}/ca.crt
        --cert={{ pki }}/healthcheck-client.crt --key={{ pki }}/healthcheck-client.key
        member add ghost --peer-urls=https://192.0.2.19:2380
      vars:
        pki: /etc/kubernetes/pki/etcd
      changed_when: true

- name: Regain it
  ansible.builtin.import_playbook: baremetal.kube.recover
