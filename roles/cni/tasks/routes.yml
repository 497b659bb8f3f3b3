---
- name: Learn the node's pod CIDR
  ansible.builtin.import_tasks: pod_cidr.yml

- name: Have the node keep its routes
  baremetal.kube.converge:
    role: cni
    only: routes
    pod_cidrs: "{{ _kube_pod_cidrs }}"
  when: _kube_on_bridge | bool
