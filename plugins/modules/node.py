#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node
short_description: "Internal: run one step of the collection on a host"
version_added: 0.2.0
description:
  - The other internal actions call this. It gets the collection's code with the call, already compiled, and so costs a
    host less than a module that Ansible packs. It stores nothing of that code.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  code:
    description: A zip archive of the code, in base64.
    type: str
    required: true
  call:
    description: The step, its request, and the key that seals the reply, as JSON in base64.
    type: str
    required: true
"""

import sys

# With pipelining, Python would import from the login user's home directory first.
while "" in sys.path:
    sys.path.remove("")

import base64
import importlib
import json
import tempfile

# Ansible puts the options here, and neither prints nor logs them.
OPTIONS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


def main() -> None:
    options = json.loads(OPTIONS)
    if sys.hexversion < 0x030900F0:
        sys.exit(f"{sys.executable} is Python {sys.version.split()[0]}, and the collection needs 3.9 or newer.")
    # The file has no name, so a killed run leaves nothing behind.
    with tempfile.TemporaryFile() as archive:
        archive.write(base64.b64decode(options["code"]))
        archive.flush()
        sys.path.insert(0, f"/proc/self/fd/{archive.fileno()}")
        runner = importlib.import_module("baremetal_kube.module_utils.runner")
        print(json.dumps({"reply": runner.serve(options["call"])}))


if __name__ == "__main__":
    main()
