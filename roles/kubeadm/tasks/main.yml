---
- name: Converge what comes before kubeadm
  ansible.builtin.import_tasks: resources.yml

- name: Set aside the data of the control planes that are rebuilt
  ansible.builtin.include_tasks: set_aside.yml
  when: _kube_run.rebuilds

- name: Initialise the cluster
  baremetal.kube.enrol:
    step: kubeadm
  when: _kube_plan.node.step == 'init'
  any_errors_fatal: true

- name: Tell the cluster which control planes are gone # noqa: run-once[task]
  baremetal.kube.enrol:
    step: rebuild.tell_cluster
  delegate_to: "{{ _kube_run.api_host }}"
  when: _kube_run.rebuilds
  run_once: true

- name: Fetch the admin kubeconfig # noqa: run-once[task]
  baremetal.kube.cluster:
    step: kubeconfig
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.fetches_kubeconfig

- name: Change the live control planes
  ansible.builtin.include_tasks: changes.yml
  when: _kube_run.moves or _kube_run.reconfigure | length > 0

# While a new cluster is still signing cluster-info.
- name: Let the nodes of a new cluster read each other's pod CIDRs # noqa: run-once[task]
  baremetal.kube.cluster:
    step: grant_routes
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.grants_routes == 'after init'

- name: Join the new control planes and workers
  ansible.builtin.include_tasks: prepare_joins.yml
  when: _kube_run.joins

- name: Encrypt the Secrets, or rotate their key
  ansible.builtin.include_tasks: key_step.yml
  loop: "{{ _kube_run.key_steps }}"
  loop_control:
    loop_var: _kube_turn
    index_var: _kube_step

- name: Issue the kubelet's certificates
  ansible.builtin.include_tasks: issue.yml
  when: _kube_plan.node.step == 'issued' and not (_kube_flow is defined and _kube_plan.node.is_member)

- name: Join the cluster
  baremetal.kube.enrol:
    step: kubeadm
  when: _kube_plan.node.step in ['issued', 'verify']

- name: Apply labels and taints
  ansible.builtin.import_tasks: sync.yml
