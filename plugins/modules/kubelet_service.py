#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_service
short_description: Converge the kubelet
version_added: 0.1.0
description:
  - Writes the kubelet's files, restarts it if it does not run on them, and checks its health and command
    line.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
  - baremetal.kube.options.replaced
options:
  files:
    description: The files that the kubelet reads at start, packed.
    type: str
    required: true
  registration_files:
    description: The files that count only when the Node is first registered, packed.
    type: str
    required: true
  flags:
    description: The flags that the running kubelet must have.
    type: list
    elements: str
    required: true
  enrolled:
    description: Whether the host is a node. If not, kubeadm starts the kubelet later.
    type: bool
    required: true
  will_drain:
    description: Whether a drain comes first if one is needed. It matters in check mode only.
    type: bool
    required: true
  restart_reason:
    description: A reason to restart that the host cannot see.
    type: str
  root_directory:
    description: Where the kubelet keeps its checkpoints.
    type: str
    required: true
  manager_policies:
    description: The policies of the CPU and memory managers.
    type: dict
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubelet.service import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "files": PACKED,
    "registration_files": PACKED,
    "flags": {"type": "list", "elements": "str", "required": True},
    "replaced": {"type": "list", "elements": "str", "default": []},
    "enrolled": {"type": "bool", "required": True},
    "will_drain": {"type": "bool", "required": True},
    "restart_reason": {"type": "str"},
    "root_directory": {"type": "str", "required": True},
    "manager_policies": {"type": "dict", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
