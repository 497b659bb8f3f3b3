---
- name: Prepare the host
  ansible.builtin.import_tasks: resources.yml

- name: Reconcile the node's CiliumNode
  baremetal.kube.cluster:
    step: cilium_node
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8
  when: _kube_plan.node.cni.mode == 'cilium'
