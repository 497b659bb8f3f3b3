#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_binaries
short_description: Install a node's programs
version_added: 0.1.0
description:
  - Downloads what is missing or altered, verifies all of it, and only then replaces files.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  artifacts:
    description: The downloads, packed.
    type: str
    required: true
  chunks:
    description: The files of a bundle that were copied to the host, by name. If given, nothing is downloaded.
    type: dict
  proxy:
    description: The proxy variables, packed.
    type: str
    required: true
  timeout:
    description: Seconds to wait for each download.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.binaries.chunks import CHUNKS
from ..module_utils.binaries.install import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "artifacts": PACKED,
    "chunks": CHUNKS,
    "proxy": PACKED,
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
