#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_reset
short_description: Take Kubernetes off a host
version_added: 0.1.0
description:
  - Removes its pods, files, bridge, leases, routes and rules, and never deletes through a mount.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  machine_id:
    description: The id of the machine that the reset was planned for.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.removal.reset import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "machine_id": {"type": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
