"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: cluster_survey
short_description: Work out whether a cluster exists
version_added: 0.1.0
description:
  - Decides from all probes who speaks for the cluster, or which host may initialise one.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
