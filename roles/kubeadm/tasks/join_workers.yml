---
- name: Have a join token that outlasts these joins # noqa: run-once[task]
  baremetal.kube.enrol:
    step: token
    extra: "{{ _kube_join.seconds }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.needs_token

- name: Join the cluster
  baremetal.kube.enrol:
    step: kubeadm
  when: inventory_hostname in _kube_join.hosts
