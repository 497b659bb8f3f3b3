#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: kubelet_requests
short_description: Make a kubelet's keys and signing requests
version_added: 0.1.0
description:
  - Makes new Ed25519 keys beside the ones in use, and returns a request for each. The keys stay on the host.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.node_name
options:
  directory:
    description: The directory of the credentials.
    type: path
    required: true
  serving_names:
    description: The names of the serving certificate.
    type: list
    elements: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.identity.credentials import request
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "directory": {"type": "path", "required": True},
    "node_name": {"type": "str", "required": True},
    "serving_names": {"type": "list", "elements": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), request)


if __name__ == "__main__":
    main()
