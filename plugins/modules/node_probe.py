#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_probe
short_description: Look at a host once
version_added: 0.1.0
description:
  - Reads the facts of the operating system, and whether the host is a node and of which cluster.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  enrolment_only:
    description: Leave out the operating system's facts.
    type: bool
    default: false
  node_name:
    description: The name to look for in the cluster. The default is the host name.
    type: str
  ports:
    description: TCP ports whose listeners to report.
    type: list
    elements: int
    default: []
  resolv_conf:
    description: A resolver file to read besides the usual ones.
    type: str
  endpoint:
    description: The API endpoint to try from a host that is not a node yet.
    type: str
  join:
    description: The token and CA hashes to try there, packed.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.probe import probe
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "enrolment_only": {"type": "bool", "default": False},
    "node_name": {"type": "str"},
    "ports": {"type": "list", "elements": "int", "default": []},
    "resolv_conf": {"type": "str"},
    "endpoint": {"type": "str"},
    "join": PACKED,
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), probe)


if __name__ == "__main__":
    main()
