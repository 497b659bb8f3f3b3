"""The documentation of the action of the same name, which calls the module node_probe."""

DOCUMENTATION = r"""
module: node_inspect
short_description: Find out what the roles would do to a live node
version_added: 0.1.0
description:
  - Runs the node's steps without applying them, in one call.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
