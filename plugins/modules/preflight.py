"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: preflight
short_description: Report every problem of a run
version_added: 0.1.0
description:
  - Checks the nodes against each other, and fails with the problems of all hosts in one message.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  no_hosts:
    description: Whether the inventory has no node at all, which only a slice of one may.
    type: bool
    default: false
"""
