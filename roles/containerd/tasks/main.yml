---
- name: Converge containerd's configuration and service
  baremetal.kube.containerd_service:
    replaced: "{{ _kube_binaries.paths | default([]) }}"

- name: Import the bundle's images
  baremetal.kube.node_images:
  when: _kube_plan.node.bundle is mapping
