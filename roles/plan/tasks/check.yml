---
- name: Probe the host
  baremetal.kube.probe:
    step: facts
  register: _kube_probe

- name: Plan from the probes
  ansible.builtin.import_tasks: resolve.yml
