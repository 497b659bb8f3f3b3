DOCUMENTATION = r"""
module: enrol
short_description: "Internal: make a host a node"
version_added: 0.2.0
description:
  - Initialises, joins or adopts a node, with the token or the certificates that this takes.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
