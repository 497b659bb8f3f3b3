#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_member_removal
short_description: Take a control plane out of a stacked etcd
version_added: 0.1.0
description:
  - Runs on a control plane that stays, and refuses to break the quorum.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.node_name
options:
  addresses:
    description: The host's addresses and names. A member that never started has no name, and is found by its peer URL.
    type: list
    elements: str
    default: []
  check_only:
    description: Whether to only check the quorum.
    type: bool
    default: false
  timeout:
    description: Seconds to wait for etcd to accept.
    type: int
    default: 60
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.removal.member import leave_etcd
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "addresses": {"type": "list", "elements": "str", "default": []},
    "check_only": {"type": "bool", "default": False},
    "timeout": {"type": "int", "default": 60},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), leave_etcd)


if __name__ == "__main__":
    main()
