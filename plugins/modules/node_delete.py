#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_delete
short_description: Delete a Node
version_added: 0.1.0
description:
  - Deletes the Node object if there is one.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.kubeconfig
  - baremetal.kube.options.node_name
  - baremetal.kube.options.timeout
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.removal.member import delete_node
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "node_name": {"type": "str", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), delete_node)


if __name__ == "__main__":
    main()
