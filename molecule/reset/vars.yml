---
scenario_control_planes: 1
scenario_workers: 0
kube_reset_hosts: "{{ groups.kube_control_plane }}"
kube_reset_confirm: true
