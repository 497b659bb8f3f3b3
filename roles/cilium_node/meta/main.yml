---
galaxy_info:
  author: The baremetal.kube maintainers
  description: Prepare the nodes for Cilium.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
dependencies:
  - role: baremetal.kube.plan
