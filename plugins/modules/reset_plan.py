"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: reset_plan
short_description: Check and order a reset
version_added: 0.1.0
description:
  - Refuses a reset that is not confirmed, or that would leave the rest of the cluster without a control plane.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  probed:
    description: The probes of the hosts to ask. Without them, the action says which those are.
    type: list
    elements: dict
"""
