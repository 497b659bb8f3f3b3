#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: pod_network
short_description: Converge the host's side of the bridge network
version_added: 0.1.0
description:
  - Sets routes to other nodes' pods and masquerade, now and for the next boot, and clears dead leases and an outdated
    bridge.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  node_name:
    description: This node's name.
    type: str
    required: true
  pod_cidrs:
    description: This node's pod CIDRs.
    type: list
    elements: str
    required: true
  table:
    description: The cluster's routes. Without them, the routes on file are kept.
    type: dict
  masquerade:
    description: The cluster's pod subnets, whose traffic to elsewhere is masqueraded.
    type: list
    elements: str
    default: []
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cni.network import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "pod_cidrs": {"type": "list", "elements": "str", "required": True},
    "table": {"type": "dict"},
    "masquerade": {"type": "list", "elements": "str", "default": []},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
