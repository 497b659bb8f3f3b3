---
- name: Probe the host
  baremetal.kube.node_probe:
  register: _kube_probe

- name: Plan from the probes
  ansible.builtin.import_tasks: resolve.yml
