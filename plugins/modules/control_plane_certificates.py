#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_certificates
short_description: Share the control plane's certificates
version_added: 0.1.0
description:
  - Uploads them to the cluster, encrypted, for the control planes that are about to join.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
options:
  certificate_key:
    description: The key to encrypt them with.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.certificates import upload
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "certificate_key": {"type": "str", "required": True, "no_log": True},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), upload)


if __name__ == "__main__":
    main()
