#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_credentials
short_description: Put a kubelet's signed certificates in use
version_added: 0.1.0
description:
  - Writes the serving pair and the kubeconfig with mode 0600, and records the host as a node.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.record
options:
  directory:
    description: The directory of the credentials.
    type: path
    required: true
  server:
    description: The API server's URL.
    type: str
    required: true
  certificates:
    description: The PEM certificates by use, and the CA's.
    type: dict
    required: true
  reason:
    description: Why they are issued.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.identity.credentials import install
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "directory": {"type": "path", "required": True},
    "server": {"type": "str", "required": True},
    "certificates": {"type": "dict", "required": True},
    "record": {"type": "dict", "required": True},
    "reason": {"type": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), install)


if __name__ == "__main__":
    main()
