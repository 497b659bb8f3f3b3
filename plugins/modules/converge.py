"""The documentation of the action of the same name."""

DOCUMENTATION = r"""
module: converge
short_description: "Internal: converge a role's resources"
version_added: 0.2.0
description:
  - Brings those resources of a node that belong to one role to their wanted state.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  role:
    description: The role whose resources to converge.
    type: str
    required: true
  only:
    description: The name of one of them, to converge alone.
    type: str
  pod_cidrs:
    description: The node's pod CIDRs, if the plan did not know them.
    type: list
    elements: str
"""
