---
galaxy_info:
  author: The baremetal.kube maintainers
  description: Give the nodes of a play's batch a drained turn.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
