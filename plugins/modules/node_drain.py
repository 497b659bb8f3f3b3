#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_drain
short_description: Drain a node, or give it back
version_added: 0.1.0
description:
  - Cordons a node and evicts its pods, honouring disruption budgets; or lifts a cordon that a run set.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.kubeconfig
  - baremetal.kube.options.timeout
options:
  state:
    description: One of checked, drained and restored. A check only refuses a drain that would lose something.
    type: str
    required: true
  nodes:
    description: Each node's name, and the terms of its drain. Only a check takes more than one.
    type: list
    elements: dict
    required: true
  marks:
    description: The mark of this run's cordon, and of others that it may lift.
    type: list
    elements: str
    required: true
  drained:
    description: Whether this run drained it. It matters in check mode only.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.drain import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "timeout": {"type": "int", "required": True},
    "state": {"type": "str", "required": True},
    "nodes": {"type": "list", "elements": "dict", "required": True},
    "marks": {"type": "list", "elements": "str", "required": True},
    "drained": {"type": "bool", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
