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
"""
