"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: bundle_build
short_description: Build a bundle for hosts with no download site in reach
version_added: 0.1.0
description:
  - Collects the programs and images of the inventory's nodes at C(kube_bundle_path), and connects to none of them.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
