---
- name: Install the programs that are missing
  baremetal.kube.node_binaries:
  register: _kube_binaries
