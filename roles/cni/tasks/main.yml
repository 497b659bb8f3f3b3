---
- name: Learn the node's pod CIDR
  ansible.builtin.import_tasks: pod_cidr.yml

- name: Set up the pod network
  ansible.builtin.import_tasks: resources.yml

- name: Wait for the node to be Ready, and for a pod to work on it
  baremetal.kube.enrol:
    step: trial
  when: not _kube_run.is_check and (_kube_on_bridge | bool or _kube_plan.node.is_member or _kube_synced is defined)
