#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_inspect
short_description: Find out what the roles would do to a live node
version_added: 0.1.0
description:
  - Runs the node's steps without applying them, in one call.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  steps:
    description: The options of each step, packed.
    type: str
    required: true
  cluster:
    description: The options for an audit of all Nodes from this host, or none, packed.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.rollout.inspection import inspect
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "steps": PACKED,
    "cluster": PACKED,
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), inspect)


if __name__ == "__main__":
    main()
