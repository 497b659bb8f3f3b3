"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: cilium_registration
short_description: Register a host's CiliumNode
version_added: 0.1.0
description:
  - Runs M(baremetal.kube.cilium_node) for the host with the cluster's credential.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
