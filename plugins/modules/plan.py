DOCUMENTATION = r"""
module: plan
short_description: "Internal: plan a run"
version_added: 0.2.0
description:
  - Finds the cluster, resolves and checks each node, and fails with the problems of all hosts in one message.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
