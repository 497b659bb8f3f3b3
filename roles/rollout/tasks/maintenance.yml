---
- name: Upgrade the packages, and defragment etcd
  baremetal.kube.guard:
    step: maintenance.service
  when: _kube_drift.maintenance == 'whole'

- name: Run kube_before_node_tasks
  ansible.builtin.include_tasks: hooks.yml
  when: _kube_drift.drains and _kube_plan.node.around.before | length > 0

- name: Decide on the reboot, and note it on the Node
  baremetal.kube.guard:
    step: maintenance.prepare_reboot
  register: _kube_reboot

- name: Reboot the host
  ansible.builtin.reboot:
    msg: baremetal.kube reboots this host for maintenance.
    reboot_timeout: "{{ _kube_reboot.timeout }}"
  when: _kube_reboot.reboots

- name: Issue the certificates that were in memory
  ansible.builtin.include_role:
    name: baremetal.kube.kubeadm
    tasks_from: issue
    rolespec_validate: false
  when: _kube_reboot.reissues

- name: Wait for the control plane
  baremetal.kube.guard:
    step: maintenance.await_control_plane
  when: _kube_plan.node.control_plane and _kube_drift.maintenance != 'out'

- name: Keep the node out of service
  baremetal.kube.cluster:
    step: maintenance.leave
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8
  when: _kube_drift.maintenance == 'out'
