---
- name: Have a join token that outlasts this join # noqa: run-once[task]
  baremetal.kube.enrol:
    step: token
    extra: "{{ _kube_join.seconds }}"
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true
  when: _kube_run.needs_token

# They last two hours, so each control plane gets its own upload.
- name: Share the certificates with the new control plane # noqa: run-once[task]
  baremetal.kube.enrol:
    step: share_certificates
  delegate_to: "{{ _kube_run.api_host }}"
  run_once: true

- name: Join the control plane {{ _kube_join.hosts[0] }}
  baremetal.kube.enrol:
    step: kubeadm
  when: inventory_hostname in _kube_join.hosts
  any_errors_fatal: true
