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
  - baremetal.kube.options.node_name
  - baremetal.kube.options.timeout
options:
  state:
    description: Either drained or restored.
    type: str
    required: true
  drained:
    description: Whether this run drained it. It matters in check mode only.
    type: bool
    required: true
  force:
    description: Whether to evict pods that nothing would recreate.
    type: bool
    required: true
  wait:
    description: Whether to wait until the pods are gone.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.drain import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "node_name": {"type": "str", "required": True},
    "state": {"type": "str", "required": True},
    "drained": {"type": "bool", "required": True},
    "force": {"type": "bool", "required": True},
    "wait": {"type": "bool", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
