---
- name: Take the node's lock, and arm its undo timer
  baremetal.kube.node_guard:
    state: armed

- name: Change the node
  block:
    - name: Drain the node
      baremetal.kube.node_drain:
        node_name: "{{ _kube_plan.node.name }}"
        state: drained
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_drift.drain is not none

    - name: Apply the roles
      ansible.builtin.import_tasks: apply.yml

    - name: Issue new certificates
      ansible.builtin.include_role:
        name: baremetal.kube.kubeadm
        tasks_from: issue
      when: _kube_plan.node.step == 'issued'

    - name: Wait for a fresh Ready heartbeat and the rollout's gates
      baremetal.kube.node_gate:

    - name: Bring the Node in line
      ansible.builtin.include_role:
        name: baremetal.kube.kubeadm
        tasks_from: sync

    - name: Disarm the undo timer
      baremetal.kube.node_guard:
        state: disarmed

  rescue:
    - name: Restore the last good state
      baremetal.kube.node_guard:
        state: restored

    - name: Fail the node
      ansible.builtin.fail:
        msg: "{{ ansible_failed_result.msg }}\n{{ inventory_hostname }} is back on its last good files."

  always:
    - name: Lift the cordon, unless it is the operator's
      baremetal.kube.node_drain:
        node_name: "{{ _kube_plan.node.name }}"
        state: restored
        drained: "{{ _kube_drift.drain is not none }}"
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_run.has_admin and (_kube_drift.drain is not none or _kube_drift.is_unfinished)
