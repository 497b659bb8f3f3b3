---
- name: Learn the node's pod CIDR
  ansible.builtin.import_tasks: pod_cidr.yml

- name: Set up the bridge network
  ansible.builtin.import_tasks: bridge.yml
  vars:
    _kube_pod_cidrs: "{{ _kube_podcidr.pod_cidrs }}"
  when: _kube_on_bridge | bool

- name: Prepare the host for another CNI
  baremetal.kube.cilium_host:
  when: _kube_plan.node.cni.mode == 'external' and _kube_plan.node.cni.leaves_bridge

- name: Wait for the node to be Ready, and for a pod to work on it
  baremetal.kube.node_ready:
  when: _kube_on_bridge | bool or _kube_plan.node.is_member or _kube_sync is defined
