DOCUMENTATION = r"""
module: reset
short_description: "Internal: take hosts out of the cluster"
version_added: 0.2.0
description:
  - Checks that a reset is meant and safe, and carries out its steps.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
