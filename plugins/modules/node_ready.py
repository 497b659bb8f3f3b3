#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_ready
short_description: Wait for a node to be Ready
version_added: 0.1.0
description:
  - Waits until the kubelet is healthy and its Node is Ready. In check mode its action does not call it.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  node_name:
    description: This node's name.
    type: str
    required: true
  timeout:
    description: Seconds to wait for the Node.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.ready import wait
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), wait)


if __name__ == "__main__":
    main()
