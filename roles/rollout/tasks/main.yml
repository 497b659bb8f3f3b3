---
- name: Take the node's lock, and arm its undo timer
  baremetal.kube.node_guard:
    state: armed

- name: Change the node
  vars:
    _kube_admin_host: "{{ _kube_run.api_host if _kube_run.has_admin else inventory_hostname }}"
    _kube_has_failed: "{{ inventory_hostname not in ansible_play_batch }}"
  block:
    - name: Drain the node
      baremetal.kube.node_drain:
        state: drained
        nodes: ["{{ _kube_drift.terms }}"]
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_drift.drain is not none

    - name: Apply the roles
      ansible.builtin.import_tasks: apply.yml

    - name: Issue new certificates
      ansible.builtin.include_role:
        name: baremetal.kube.kubeadm
        tasks_from: issue
        rolespec_validate: false
      when: _kube_plan.node.step == 'issued'

    - name: Run keepalived for the virtual IP
      baremetal.kube.api_vip:
      when: _kube_plan.node.holds_vip

    - name: Repair the control plane
      baremetal.kube.control_plane_settings:
      when: _kube_plan.node.is_broken and _kube_plan.node.reconfigure | length > 0

    - name: Converge the pod network
      ansible.builtin.import_role:
        name: baremetal.kube.cni
        tasks_from: bridge
        rolespec_validate: false
      vars:
        _kube_pod_cidrs: "{{ _kube_plan.node.cni.pod_cidrs }}"
      when: _kube_plan.node.cni.is_live

    - name: Prepare the host for another CNI
      baremetal.kube.cilium_host:
      when: _kube_plan.node.cni.leaves_bridge

    - name: Wait for a fresh Ready heartbeat and a working pod
      baremetal.kube.node_gate:

    - name: Set labels and taints, and verify the kubelet's settings
      baremetal.kube.node_sync:
      delegate_to: "{{ _kube_admin_host }}"
      # sshd allows ten sessions on one connection.
      throttle: 8
      when: inventory_hostname not in _kube_schedule.without_api

    - name: Wait for the rollout's gates
      baremetal.kube.node_gate:
        own_gates: true

    - name: Disarm the undo timer
      baremetal.kube.node_guard:
        state: disarmed
  # A node that cannot be restored now stays cordoned, until it has restored itself.
  always:
    - name: Restore the last good state
      baremetal.kube.node_guard:
        state: restored
      when: _kube_has_failed | bool

    - name: Restore the labels and taints
      baremetal.kube.node_sync:
        state: restored
      delegate_to: "{{ _kube_admin_host }}"
      throttle: 8
      when: _kube_has_failed | bool and _kube_drift.relabels

    - name: Lift the cordon, unless it is the operator's
      baremetal.kube.node_drain:
        state: restored
        nodes: ["{{ _kube_drift.terms }}"]
        marks: ["{{ _kube_drift.cordon }}"]
        drained: "{{ _kube_drift.drain is not none }}"
      delegate_to: "{{ _kube_run.api_host }}"
      throttle: 8
      when: _kube_run.has_admin and (_kube_drift.drain is not none or _kube_drift.cordon is not none)
