---
- name: Converge packages, kernel settings, swap and firewall
  baremetal.kube.host_setup:
