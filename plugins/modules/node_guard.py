#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_guard
short_description: Guard a change to a live node
version_added: 0.1.0
description:
  - Keeps the last good files and arms the timer that restores them; disarms it; or restores them at once.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  state:
    description: One of armed, disarmed and restored.
    type: str
    required: true
  owner:
    description: The name of this run.
    type: str
    required: true
  dead_owner:
    description: A run that is known to be dead, whose lock may be taken over.
    type: str
  host:
    description: The inventory's name for this host, which a finished turn records.
    type: str
  node_name:
    description: This node's name.
    type: str
  trial:
    description: What the kubelet gives a pod, for the trial pod.
    type: dict
  paths:
    description: The files to keep.
    type: list
    elements: str
    default: []
  sysctls:
    description: The sysctls whose values to keep.
    type: list
    elements: str
    default: []
  drains:
    description: Whether the run will cordon the node, which an undo then lifts.
    type: bool
    default: false
  etcd_member:
    description: The etcd member that the cluster must be able to do without.
    type: str
  undo_after:
    description: Seconds until the timer fires.
    type: int
  timeout:
    description: Seconds to wait for the lock, or for the restored kubelet.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.guard import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "state": {"type": "str", "required": True},
    "owner": {"type": "str", "required": True},
    "dead_owner": {"type": "str"},
    "host": {"type": "str"},
    "node_name": {"type": "str"},
    "trial": {"type": "dict"},
    "paths": {"type": "list", "elements": "str", "default": []},
    "sysctls": {"type": "list", "elements": "str", "default": []},
    "drains": {"type": "bool", "default": False},
    "etcd_member": {"type": "str"},
    "undo_after": {"type": "int"},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
