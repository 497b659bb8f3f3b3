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
  - baremetal.kube.options.record
  - baremetal.kube.options.stored_configuration
options:
  version:
    description: The version to reach.
    type: str
    required: true
  due:
    description: Whether anything on the node runs another version.
    type: bool
    required: true
  certificates:
    description: The certificates whose ends must move, even without an upgrade.
    type: list
    elements: str
    required: true
  ignore_preflight_errors:
    description: The checks of kubeadm that only warn.
    type: list
    elements: str
    required: true
  patch_directory:
    description: The directory of kubeadm's own patches.
    type: str
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.upgrade import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "version": {"type": "str", "required": True},
    "due": {"type": "bool", "required": True},
    "record": {"type": "dict", "required": True},
    "certificates": {"type": "list", "elements": "str", "required": True},
    "ignore_preflight_errors": {"type": "list", "elements": "str", "required": True},
    "patch_directory": {"type": "str"},
    "files": PACKED,
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
