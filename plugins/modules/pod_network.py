#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: pod_network
short_description: Converge the host's side of the bridge network
version_added: 0.1.0
description:
  - Installs masquerade and the unit that keeps the routes to other nodes' pods, and clears dead leases and an outdated
    bridge.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
options:
  pod_cidrs:
    description: This node's pod CIDRs.
    type: list
    elements: str
    required: true
  masquerade:
    description: The cluster's pod subnets, whose traffic to elsewhere is masqueraded.
    type: list
    elements: str
    required: true
  routes_only:
    description: Whether to leave out what would need a turn in a rollout.
    type: bool
    required: true
  peers_timeout:
    description: Seconds that a node without a CNI configuration waits for its peers to reach it. Unset, it does not.
    type: int
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.runner import run_module
from ..module_utils.trial.newcomer import connect

ARGUMENT_SPEC = {
    "timeout": {"type": "int", "required": True},
    "pod_cidrs": {"type": "list", "elements": "str", "required": True},
    "masquerade": {"type": "list", "elements": "str", "required": True},
    "routes_only": {"type": "bool", "required": True},
    "peers_timeout": {"type": "int"},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), connect)


if __name__ == "__main__":
    main()
