"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: node_plan
short_description: Resolve and check one node
version_added: 0.1.0
description:
  - Reads the host's variables and probe, renders all that its roles need, and lists the problems.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
