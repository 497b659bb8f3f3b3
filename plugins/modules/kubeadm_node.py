#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubeadm_node
short_description: Make a host a node with kubeadm
version_added: 0.1.0
description:
  - Runs C(kubeadm init) or C(kubeadm join), resumes one that was cut, and checks that the cluster knows the
    node.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  record:
    description: What the host stores about its enrolment.
    type: dict
    required: true
  documents:
    description: The configuration that kubeadm runs with, packed.
    type: str
    required: true
  stream:
    description: The whole configuration, for C(kubeadm config validate), packed.
    type: str
    required: true
  validate:
    description: Whether the right kubeadm is there to validate with in check mode.
    type: bool
    required: true
  files:
    description: The copy of the configuration that stays on the host, packed.
    type: str
    required: true
  secrets:
    description: Values to mask in messages, packed.
    type: str
    required: true
  kubelet_flags:
    description: The flags that the running kubelet must have.
    type: list
    elements: str
    default: []
  patch_directory:
    description: The directory of kubeadm's own patches.
    type: str
  healthz_address:
    description: Where the kubelet serves its health endpoint.
    type: str
    default: 127.0.0.1
  verified:
    description: The digests of manifests that were found to be right, and of their patches, for a node with none.
    type: dict
    required: true
  timeout:
    description: Seconds to wait for the API server, the kubelet and the Node.
    type: int
    required: true
  command_timeout:
    description: Seconds to wait for kubeadm.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.enrol import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "record": {"type": "dict", "required": True},
    "documents": PACKED,
    "stream": PACKED,
    "validate": {"type": "bool", "required": True},
    "files": PACKED,
    "secrets": PACKED,
    "kubelet_flags": {"type": "list", "elements": "str", "default": []},
    "patch_directory": {"type": "str"},
    "healthz_address": {"type": "str", "default": "127.0.0.1"},
    "verified": {"type": "dict", "required": True},
    "timeout": {"type": "int", "required": True},
    "command_timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
