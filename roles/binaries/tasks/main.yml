---
- name: Install the binaries that are missing
  baremetal.kube.converge:
    role: binaries
  register: _kube_binaries
