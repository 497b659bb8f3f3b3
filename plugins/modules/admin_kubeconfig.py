"""The documentation of the action of the same name, which runs on the controller."""

DOCUMENTATION = r"""
module: admin_kubeconfig
short_description: Fetch the admin kubeconfig
version_added: 0.1.0
description:
  - Stores it on the controller with mode 0600. Another file at that path is kept as a backup.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""
