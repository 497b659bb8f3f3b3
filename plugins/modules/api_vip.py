#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: api_vip
short_description: Run keepalived for the API's virtual IP
version_added: 0.1.0
description:
  - Writes the files of a keepalived of the collection's own, and restarts it if it does not run on them.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
options:
  files:
    description: The configuration and the unit, packed.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.vip import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "files": PACKED,
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
