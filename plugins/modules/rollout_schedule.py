"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: rollout_schedule
short_description: Order the live nodes that change
version_added: 0.1.0
description:
  - Puts a canary first, then the control planes one at a time, then batches of workers.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
