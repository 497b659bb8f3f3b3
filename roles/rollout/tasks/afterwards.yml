---
- name: Adopt the node
  baremetal.kube.enrol:
    step: adopt
  when: _kube_plan.node.is_foreign and not _kube_drift.has_turn

- name: Prepare the new hosts
  ansible.builtin.import_tasks: apply.yml

- name: Enrol the new hosts, and converge the cluster's settings
  ansible.builtin.import_role:
    name: baremetal.kube.kubeadm
    rolespec_validate: false

- name: Connect the nodes that have no working pod network, and try a pod on them
  ansible.builtin.include_role:
    name: baremetal.kube.cni
    rolespec_validate: false
  when: _kube_drift.needs_trial

- name: Prepare for Cilium
  ansible.builtin.include_role:
    name: baremetal.kube.cilium_node
    rolespec_validate: false
  when: _kube_plan.node.cni.mode == 'cilium'

- name: Apply the add-ons # noqa: run-once[task]
  baremetal.kube.cluster:
    step: addons.apply
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.has_addons
