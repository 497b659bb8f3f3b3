---
- name: Build a bundle for hosts with no download site or registry in reach
  hosts: localhost
  strategy: linear
  gather_facts: false
  tasks:
    - name: Collect the programs and images
      baremetal.kube.bundle:
        step: build
      register: _kube_built
