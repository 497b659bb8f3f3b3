---
- name: Have a join token that outlasts these joins # noqa: run-once[task]
  baremetal.kube.join_token:
    extra: "{{ _kube_join.seconds }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.needs_token
  register: _kube_token

- name: Join the cluster
  baremetal.kube.kubeadm_node:
    kubelet_flags: "{{ _kube_envfile.flags | default([]) }}"
  when: inventory_hostname in _kube_join.hosts
