DOCUMENTATION = r"""
module: bundle
short_description: "Internal: build a bundle"
version_added: 0.2.0
description:
  - Collects the binaries and images that an inventory needs, without connecting to a host.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
