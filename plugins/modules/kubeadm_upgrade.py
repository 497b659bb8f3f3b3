#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_upgrade
short_description: Run kubeadm's part of a node's upgrade
version_added: 0.1.0
description:
  - Runs C(kubeadm upgrade), or renews a control plane's certificates and restarts its components.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
  - baremetal.kube.options.stored_configuration
options:
  version:
    description: The version to reach.
    type: str
    required: true
  renew_certificates:
    description: Whether to renew the certificates even without an upgrade.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.upgrade import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "version": {"type": "str", "required": True},
    "renew_certificates": {"type": "bool", "required": True},
    "files": PACKED,
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
