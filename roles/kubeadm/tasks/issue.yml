---
- name: Make new keys on the host
  baremetal.kube.kubelet_requests:
  register: _kube_requests

- name: Sign the certificates
  baremetal.kube.kubelet_signing:
    requests: "{{ _kube_requests.requests }}"
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8
  register: _kube_signed

- name: Install the certificates
  baremetal.kube.kubelet_credentials:
    certificates: "{{ _kube_signed.certificates }}"

- name: Start the kubelet on them
  baremetal.kube.kubelet_service:
    flags: "{{ _kube_envfile.flags | default([]) }}"
    replaced: "{{ _kube_binaries.paths | default([]) }}"
