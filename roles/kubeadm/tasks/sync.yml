---
- name: Set labels and taints, and verify the kubelets' settings # noqa: run-once[task]
  baremetal.kube.cluster:
    step: sync_all
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.has_admin
  register: _kube_synced

# With no administrator's credential, a node sets the labels that it may set itself.
- name: Check that the Node is as asked
  baremetal.kube.cluster:
    step: sync_one
  when: not _kube_run.has_admin or _kube_plan.node.name in _kube_synced.failing
