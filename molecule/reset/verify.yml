---
- name: Verify that nothing of the cluster is left
  hosts: kube_control_plane
  become: true
  gather_facts: false
  tasks:
    - name: Look for its files, pods, rules and bridge
      ansible.builtin.command: "{{ item }}"
      loop:
        - find /etc/kubernetes /var/lib/kubelet /var/lib/etcd /etc/cni/net.d -mindepth 1
        - /usr/local/bin/ctr --namespace k8s.io containers list --quiet
        - ip -oneline link show type bridge
        - nft list ruleset
      changed_when: false
      register: left
      failed_when: left.rc != 0 or (left.stdout is search('(?i)kube|cni') if item is match('nft') else left.stdout != '')
