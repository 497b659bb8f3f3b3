---
galaxy_info:
  author: The baremetal.kube maintainers
  description: Probe the hosts and check all input before anything changes.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
