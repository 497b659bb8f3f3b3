#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: cluster_routes
short_description: Read the pod routes of a cluster
version_added: 0.1.0
description:
  - Lists every node's pod CIDRs and addresses, and names the nodes outside the run whose routes are behind.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.kubeconfig
options:
  nodes:
    description: The names of the nodes in this run.
    type: list
    elements: str
    required: true
  leaving:
    description: The nodes that this run removed, or in check mode would have.
    type: list
    elements: str
    default: []
  exists:
    description: Whether the credential and the cluster exist yet. It matters in check mode only.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.peers import read
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "nodes": {"type": "list", "elements": "str", "required": True},
    "leaving": {"type": "list", "elements": "str", "default": []},
    "exists": {"type": "bool", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), read)


if __name__ == "__main__":
    main()
