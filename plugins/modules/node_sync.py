#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_sync
short_description: Bring Node objects in line with the inventory
version_added: 0.1.0
description:
  - Sets labels, taints and RuntimeClasses, and compares each kubelet's effective settings with the wanted
    ones.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  kubeconfig:
    description: The credential to use.
    type: path
    required: true
  nodes:
    description: What each Node should be, packed.
    type: str
    required: true
  exists:
    description: Whether the credential and the cluster exist yet. It matters in check mode only.
    type: bool
    required: true
  audit:
    description: Whether to only report what differs.
    type: bool
    default: false
  as_kubelet:
    description: Whether the credential is the node's own, which may do less.
    type: bool
    required: true
  back_to:
    description: The Node's labels and taints from before a turn that failed, to put back.
    type: dict
  patience:
    description: Seconds to wait for an API server that is restarting.
    type: int
    required: true
  timeout:
    description: Seconds to wait for each kubelet to answer.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.sync import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "nodes": PACKED,
    "exists": {"type": "bool", "required": True},
    "audit": {"type": "bool", "default": False},
    "as_kubelet": {"type": "bool", "required": True},
    "back_to": {"type": "dict"},
    "patience": {"type": "int", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
