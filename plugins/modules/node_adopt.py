#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_adopt
short_description: Record a node that plain kubeadm made
version_added: 0.1.0
description:
  - Stores the record that makes the host one of the collection's nodes, and holds its Kubernetes packages.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.record
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.adopt import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "record": {"type": "dict", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
