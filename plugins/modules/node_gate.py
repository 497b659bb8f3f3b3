#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_gate
short_description: Wait for a changed node to be healthy
version_added: 0.1.0
description:
  - Waits for CRI, the kubelet, a heartbeat from after the last restart, a Ready Node and a working trial pod.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.node_name
  - baremetal.kube.options.timeout
options:
  require_ready:
    description: Whether the Node must be Ready.
    type: bool
    required: true
  require_routes:
    description: Whether the node must follow the other nodes' pod CIDRs.
    type: bool
    required: true
  asks_cluster:
    description: Whether an API server can be expected to answer.
    type: bool
    required: true
  drained:
    description: Whether this run drained the node.
    type: bool
    required: true
  trial:
    description: What the kubelet gives a pod, for the trial pod.
    type: dict
  trial_timeout:
    description: Seconds to wait for the trial pod to pass.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.gate import wait
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "timeout": {"type": "int", "required": True},
    "require_ready": {"type": "bool", "required": True},
    "require_routes": {"type": "bool", "required": True},
    "asks_cluster": {"type": "bool", "required": True},
    "drained": {"type": "bool", "required": True},
    "trial": {"type": "dict"},
    "trial_timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), wait)


if __name__ == "__main__":
    main()
