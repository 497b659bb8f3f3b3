"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: bundle_check
short_description: Verify a bundle before a run installs from it
version_added: 0.1.0
description:
  - Hashes every file of the bundle, and fails with all that is missing, altered or lacking for a host.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
"""
