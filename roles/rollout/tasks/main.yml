---
- name: Hold the batch at the cluster's gates
  ansible.builtin.include_tasks: gates.yml
  vars:
    _kube_moment: before
  when: _kube_run.has_gates

- name: Adopt the node
  baremetal.kube.enrol:
    step: adopt
  when: _kube_plan.node.is_foreign

- name: Take the node's lock, and arm its undo timer
  baremetal.kube.guard:
    step: arm
  register: _kube_armed

- name: Change the node
  vars:
    _kube_admin_host: "{{ _kube_run.api_host if _kube_run.has_admin else inventory_hostname }}"
    _kube_has_failed: "{{ inventory_hostname not in ansible_play_batch }}"
  block:
    - name: Drain the node
      baremetal.kube.guard:
        step: drain
      delegate_to: "{{ _kube_run.api_host }}"
      when: _kube_drift.drains

    - name: Do the maintenance, or run kube_before_node_tasks
      ansible.builtin.include_tasks: "{{ 'maintenance.yml' if _kube_drift.maintenance else 'hooks.yml' }}"
      vars:
        _kube_moment: before
      when: _kube_drift.maintenance != '' or _kube_plan.node.around.before | length > 0

    - name: Apply the roles
      ansible.builtin.import_tasks: apply.yml

    - name: Issue new certificates
      ansible.builtin.include_role:
        name: baremetal.kube.kubeadm
        tasks_from: issue
        rolespec_validate: false
      when: _kube_plan.node.step == 'issued' and not _kube_drift.maintenance

    - name: Converge the control plane
      ansible.builtin.include_role:
        name: baremetal.kube.kubeadm
        tasks_from: resources
        rolespec_validate: false
      when: "'kubeadm' in _kube_roles"

    - name: Converge the pod network
      ansible.builtin.include_role:
        name: baremetal.kube.cni
        tasks_from: resources
        rolespec_validate: false
      when: "'cni' in _kube_roles"

    - name: Prepare for Cilium
      ansible.builtin.include_role:
        name: baremetal.kube.cilium_node
        tasks_from: resources
        rolespec_validate: false
      when: "'cilium_node' in _kube_roles"

    # A label or a taint may send pods to the node, so it must work first. So must its API server.
    - name: Wait for the node to work before its Node is touched
      baremetal.kube.guard:
        step: health
      when: (_kube_drift.relabels or _kube_drift.may_restart_api) and not _kube_drift.maintenance

    - name: Set labels and taints, and verify the kubelet's settings
      baremetal.kube.cluster:
        step: sync_one
      delegate_to: "{{ _kube_admin_host }}"
      # sshd allows ten sessions on one connection.
      throttle: 8
      when: not _kube_drift.maintenance

    - name: Run kube_after_node_tasks
      ansible.builtin.include_tasks: after.yml
      when: _kube_plan.node.around.after | length > 0 and _kube_drift.maintenance != 'out'

    - name: Wait for a fresh Ready heartbeat and a working pod, and disarm the undo timer
      baremetal.kube.guard:
        step: confirm
  # A node that cannot be restored now stays cordoned, until it has restored itself. Maintenance cannot be undone.
  always:
    - name: Restore the last good state
      baremetal.kube.guard:
        step: restore
      when: _kube_has_failed | bool

    - name: Restore the labels and taints
      baremetal.kube.cluster:
        step: restore_labels
      delegate_to: "{{ _kube_admin_host }}"
      throttle: 8
      when: _kube_has_failed | bool and _kube_drift.relabels

    - name: Lift the cordon, unless it is the operator's
      baremetal.kube.guard:
        step: uncordon
      delegate_to: "{{ _kube_run.api_host }}"
      throttle: 8
      when:
        - _kube_run.has_admin and _kube_drift.has_cordon
        - not (_kube_drift.maintenance and _kube_has_failed | bool)

- name: End the batch
  ansible.builtin.include_tasks: end.yml
  when: _kube_run.has_gates or _kube_flow == 'maintain'
