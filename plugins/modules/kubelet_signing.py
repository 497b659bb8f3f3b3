#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_signing
short_description: Have the cluster sign a kubelet's requests
version_added: 0.1.0
description:
  - Creates, approves and removes a CertificateSigningRequest for each.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.kubeconfig
  - baremetal.kube.options.timeout
options:
  requests:
    description: The PEM requests by use.
    type: dict
    required: true
  ttl:
    description: The certificates' life in seconds.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.identity.csr_api import sign
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "requests": {"type": "dict", "required": True},
    "ttl": {"type": "int", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), sign)


if __name__ == "__main__":
    main()
