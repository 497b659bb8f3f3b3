---
- name: Converge what comes before kubeadm
  ansible.builtin.import_tasks: resources.yml

- name: Initialise the cluster
  baremetal.kube.enrol:
    step: kubeadm
  when: _kube_plan.node.step == 'init'
  any_errors_fatal: true

- name: Apply changed settings to the control planes, one at a time
  ansible.builtin.include_tasks: reconfigure.yml
  loop: "{{ _kube_run.reconfigure }}"
  loop_control:
    loop_var: _kube_turn

# These two come now, while the new cluster is still signing cluster-info.
- name: Fetch the admin kubeconfig # noqa: run-once[task]
  baremetal.kube.cluster:
    step: kubeconfig
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.fetches_kubeconfig

- name: Let the nodes of a new cluster read each other's pod CIDRs # noqa: run-once[task]
  baremetal.kube.cluster:
    step: grant_routes
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.grants_routes == 'after init'

- name: Join the new control planes and workers
  ansible.builtin.include_tasks: prepare_joins.yml
  when: _kube_run.joins

- name: Issue the kubelet's certificates
  ansible.builtin.include_tasks: issue.yml
  when: _kube_plan.node.step == 'issued' and not (_kube_flow is defined and _kube_plan.node.is_member)

- name: Join the cluster
  baremetal.kube.enrol:
    step: kubeadm
  when: _kube_plan.node.step in ['issued', 'verify']

- name: Apply labels and taints
  ansible.builtin.import_tasks: sync.yml
