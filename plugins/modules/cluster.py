DOCUMENTATION = r"""
module: cluster
short_description: "Internal: work on the cluster as a whole"
version_added: 0.2.0
description:
  - Orders the rollout, and converges the Node objects and what else needs an administrator.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
