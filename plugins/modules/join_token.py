#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: join_token
short_description: Create a short-lived join token
version_added: 0.1.0
description:
  - Creates a bootstrap token or moves its end, and waits until the cluster has signed for it.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  kubeconfig:
    description: The credential to use.
    type: path
    required: true
  token:
    description: The token.
    type: str
    required: true
  ttl:
    description: Its life from now, in seconds.
    type: int
    required: true
  timeout:
    description: Seconds to wait for the signature.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.cluster.tokens import issue
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "kubeconfig": {"type": "path", "required": True},
    "token": {"type": "str", "required": True, "no_log": True},
    "ttl": {"type": "int", "required": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), issue)


if __name__ == "__main__":
    main()
