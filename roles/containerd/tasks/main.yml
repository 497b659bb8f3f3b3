---
- name: Converge containerd's configuration and service
  baremetal.kube.containerd_service:
    replaced: "{{ _kube_binaries.paths | default([]) }}"
