#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: cilium_host
short_description: Hand a host's pod network to another CNI
version_added: 0.1.0
description:
  - Removes the collection's bridge network, and whatever else would keep Cilium from setting up its own.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  cni:
    description: Either cilium or external.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cni.handover import hand_over
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "cni": {"type": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), hand_over)


if __name__ == "__main__":
    main()
