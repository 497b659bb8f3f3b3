#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_gate
short_description: Wait for a changed node to be healthy
version_added: 0.1.0
description:
  - Waits for CRI, the kubelet, a heartbeat from after the last restart, and a Ready Node.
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
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.gate import wait
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "require_ready": {"type": "bool", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), wait)


if __name__ == "__main__":
    main()
