---
- name: Learn the node's pod CIDR
  ansible.builtin.import_tasks: pod_cidr.yml

- name: Have the node keep its routes
  baremetal.kube.pod_network:
    pod_cidrs: "{{ _kube_podcidr.pod_cidrs }}"
    routes_only: true
  when: _kube_on_bridge | bool
