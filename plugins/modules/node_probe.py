#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_probe
short_description: Look at a host once
version_added: 0.1.0
description:
  - Reads the facts of the operating system, and whether the host is a node and of which cluster.
  - With O(steps), it inspects a live node instead. One module does both, as Ansible is slow to pack each.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  questions:
    description: What to look at on the host, packed.
    type: str
  key:
    description: The key that seals the answer.
    type: str
  node_name:
    description: The name to look for in the cluster. The default is the host name.
    type: str
  endpoint:
    description: The API endpoint to try from a host that is not a node yet.
    type: str
  join:
    description: The token and CA hashes to try there, packed.
    type: str
  steps:
    description: The options of each step to inspect, packed.
    type: str
  cluster:
    description: With O(steps), the options for an audit of all Nodes from this host, or none, packed.
    type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "node_name": {"type": "str"},
    "endpoint": {"type": "str"},
    **{name: {**PACKED, "required": False} for name in ("questions", "key", "join", "steps", "cluster")},
}


def main() -> None:
    module = AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True)
    # A node compiles all that it imports, at each call.
    if module.params["steps"]:
        from ..module_utils.rollout.inspection import inspect

        run_module(module, inspect)
    else:
        from ..module_utils.probe import probe

        run_module(module, probe)


if __name__ == "__main__":
    main()
