DOCUMENTATION = r"""
module: probe
short_description: "Internal: look at a host"
version_added: 0.2.0
description:
  - Reads the facts of a host, or finds out what a run would change on it.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
