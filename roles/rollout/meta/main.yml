---
galaxy_info:
  author: The baremetal.kube maintainers
  description: Change live nodes safely.
  license: GPL-3.0-or-later
  min_ansible_version: "2.16"
