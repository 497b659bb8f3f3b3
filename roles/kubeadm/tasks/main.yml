---
- name: Run keepalived for the virtual IP
  baremetal.kube.api_vip:
  when: _kube_plan.node.holds_vip
  register: _kube_vip

- name: Initialise the cluster
  baremetal.kube.kubeadm_node:
    kubelet_flags: "{{ _kube_envfile.flags | default([]) }}"
  when: _kube_plan.node.step == 'init'
  any_errors_fatal: true

- name: Apply changed settings to the control planes, one at a time
  ansible.builtin.include_tasks: reconfigure.yml
  loop: "{{ _kube_run.reconfigure }}"
  loop_control:
    loop_var: _kube_turn

- name: Prepare the joins
  when: _kube_run.joins
  block:
    - name: Draw a token and a certificate key # noqa: run-once[task]
      baremetal.kube.join_secrets:
      run_once: true
      no_log: true
      register: _kube_secrets

    - name: Create a short-lived join token # noqa: run-once[task]
      baremetal.kube.join_token:
      delegate_to: "{{ _kube_run.api_host }}"
      run_once: true
      when: _kube_run.needs_token
      register: _kube_token

    - name: Share the certificates with the new control planes # noqa: run-once[task]
      baremetal.kube.control_plane_certificates:
      delegate_to: "{{ _kube_run.api_host }}"
      run_once: true
      when: _kube_run.new_control_planes | length > 0

- name: Join the control planes, one at a time
  ansible.builtin.include_tasks: join_control_plane.yml
  loop: "{{ _kube_run.new_control_planes }}"
  loop_control:
    loop_var: _kube_turn

- name: Issue the kubelet's certificates
  ansible.builtin.include_tasks: issue.yml
  when: _kube_plan.node.step == 'issued' and not (_kube_flow is defined and _kube_plan.node.is_member)

- name: Join the cluster
  baremetal.kube.kubeadm_node:
    kubelet_flags: "{{ _kube_envfile.flags | default([]) }}"
  when: _kube_plan.node.step in ['join', 'issued', 'verify']

- name: Fetch the admin kubeconfig # noqa: run-once[task]
  baremetal.kube.admin_kubeconfig:
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_plan.node.fetch_kubeconfig and _kube_run.cluster.api_host is not none

- name: Bring the Nodes in line
  ansible.builtin.import_tasks: sync.yml
