---
- name: Apply changed settings to {{ _kube_turn }}
  baremetal.kube.control_plane_settings:
  when: inventory_hostname == _kube_turn
  any_errors_fatal: true
