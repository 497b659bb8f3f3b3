---
- name: Restore the snapshot, beside the present data
  baremetal.kube.enrol:
    step: rebuild.prepare
  when: _kube_plan.node.step == 'init'
  any_errors_fatal: true

- name: Stop the control plane, and set its data aside
  baremetal.kube.enrol:
    step: rebuild.set_aside
  when: _kube_plan.node.is_rebuilt
  any_errors_fatal: true
