#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: cilium_host
short_description: Prepare a host for Cilium
version_added: 0.1.0
description:
  - Removes the collection's bridge network, and whatever else would keep Cilium from setting up its own.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cni.handover import prepare_for_cilium
from ..module_utils.runner import run_module

ARGUMENT_SPEC: dict[str, object] = {}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), prepare_for_cilium)


if __name__ == "__main__":
    main()
