#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_routes
short_description: Let nodes read each other's pod CIDRs
version_added: 0.1.0
description:
  - Creates the ClusterRole and the binding with which each node follows the others for its routes.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.kubeconfig
options:
  exists:
    description: Whether the credential and the cluster exist yet. It matters in check mode only.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.node_readers import grant
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "exists": {"type": "bool", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), grant)


if __name__ == "__main__":
    main()
