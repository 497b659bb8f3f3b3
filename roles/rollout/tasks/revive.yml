---
- name: Replace the control plane's expired certificates
  baremetal.kube.enrol:
    step: revive.control_plane
  when: _kube_plan.node.has_expired and _kube_plan.node.control_plane

- name: Wait for the control plane to work
  baremetal.kube.enrol:
    step: revive.await_control_plane
  when: _kube_plan.node.has_expired and _kube_plan.node.control_plane

- name: Replace the kubelet's expired certificate
  when: _kube_plan.node.has_expired and not _kube_plan.node.control_plane
  block:
    - name: Make a new key for the kubelet
      baremetal.kube.enrol:
        step: revive.request

    - name: Sign the kubelet's certificate
      baremetal.kube.enrol:
        step: revive.sign
      delegate_to: "{{ _kube_run.api_host }}"
      # sshd allows ten sessions on one connection.
      throttle: 8

    - name: Start the kubelet on its new certificate
      baremetal.kube.enrol:
        step: revive.install

- name: Plan again, from what the cluster now says
  ansible.builtin.include_role:
    name: baremetal.kube.plan
    tasks_from: check
    rolespec_validate: false
  vars:
    _kube_probes_again: true
  when: not _kube_run.is_check
