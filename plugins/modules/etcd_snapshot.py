#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: etcd_snapshot
short_description: Take a snapshot of a stacked etcd
version_added: 0.1.0
description:
  - Saves it on the control plane, verified, beside the earlier ones.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  name:
    description: The beginning of the file's name.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.snapshot import take
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "name": {"type": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), take)


if __name__ == "__main__":
    main()
