---
- name: Converge packages, kernel settings, swap and firewall
  baremetal.kube.converge:
    role: host
