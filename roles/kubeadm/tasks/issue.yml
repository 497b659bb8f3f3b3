---
- name: Make new keys on the host
  baremetal.kube.enrol:
    step: request_certificates

- name: Sign the certificates
  baremetal.kube.enrol:
    step: sign_certificates
  delegate_to: "{{ _kube_run.api_host }}"
  # sshd allows ten sessions on one connection.
  throttle: 8

- name: Install the certificates
  baremetal.kube.enrol:
    step: install_certificates

- name: Start the kubelet on them
  baremetal.kube.converge:
    role: kubelet
    only: kubelet
