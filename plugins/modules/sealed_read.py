#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: sealed_read
short_description: Read files that may hold secrets
version_added: 0.1.0
description:
  - Returns their text masked with a one-time key, so that no verbosity shows it.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  files:
    description: The paths to read.
    type: list
    elements: str
    required: true
  key:
    description: The one-time key.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.runner import run_module
from ..module_utils.sealed import read

ARGUMENT_SPEC = {
    "files": {"type": "list", "elements": "str", "required": True},
    "key": {"type": "str", "required": True, "no_log": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), read)


if __name__ == "__main__":
    main()
