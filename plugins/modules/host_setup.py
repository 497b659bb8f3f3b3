#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: host_setup
short_description: Prepare the operating system for Kubernetes
version_added: 0.1.0
description:
  - Installs packages, loads kernel modules, sets sysctls, turns swap off and opens the firewall, now and
    for the next boot.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  programs:
    description: Programs whose packages to install if they are missing.
    type: list
    elements: str
    default: []
  packages:
    description: Further packages to install.
    type: list
    elements: str
    default: []
  os_family:
    description: Whose package manager to use. Without it, the host's own.
    type: str
    choices: [debian, el]
  lock_timeout:
    description: Seconds to wait for the package manager's lock.
    type: int
    required: true
  proxy:
    description: The proxy variables, packed.
    type: str
    required: true
  kernel_modules:
    description: Modules to load.
    type: list
    elements: str
    default: []
  sysctls:
    description: Pairs of name and value, set in this order.
    type: list
    elements: list
    default: []
  disable_swap:
    description: Whether to turn swap off.
    type: bool
    required: true
  firewall:
    description: What to open in an active firewalld or ufw. Without it, the firewall is left alone.
    type: dict
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.host.setup import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "programs": {"type": "list", "elements": "str", "default": []},
    "packages": {"type": "list", "elements": "str", "default": []},
    "os_family": {"type": "str", "choices": ["debian", "el"]},
    "lock_timeout": {"type": "int", "required": True},
    "proxy": PACKED,
    "kernel_modules": {"type": "list", "elements": "str", "default": []},
    "sysctls": {"type": "list", "elements": "list", "default": []},
    "disable_swap": {"type": "bool", "required": True},
    "firewall": {"type": "dict"},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
