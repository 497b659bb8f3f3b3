DOCUMENTATION = r"""
module: guard
short_description: "Internal: guard a live node's turn"
version_added: 0.2.0
description:
  - Locks a node, drains it, checks its health after a change, and confirms or undoes that change.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
