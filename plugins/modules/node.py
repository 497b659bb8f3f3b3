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
    description: The code, in base64.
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

import binascii
import gc
import importlib.util
import json
import marshal
import zlib
from importlib.machinery import ModuleSpec
from types import ModuleType

# Ansible puts the options here, and neither prints nor logs them.
OPTIONS = r"""<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>"""


class Importer:
    """Imports the collection from memory."""

    def __init__(self, code: str) -> None:
        self._magic, self._modules = marshal.loads(binascii.a2b_base64(code))

    def find_spec(self, name: str, *_: object) -> ModuleSpec | None:
        if name.partition(".")[0] != "baremetal_kube":
            return None
        return importlib.util.spec_from_loader(name, self, is_package=name not in self._modules)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def get_source(self, name: str) -> str:
        return zlib.decompress(self._modules[name][0]).decode()

    def exec_module(self, module: ModuleType) -> None:
        if (name := module.__name__) in self._modules:
            module.__file__ = f"{name.replace('.', '/')}.py"
            if self._magic == importlib.util.MAGIC_NUMBER:
                exec(marshal.loads(zlib.decompress(self._modules[name][1])), vars(module))
            else:
                exec(compile(self.get_source(name), module.__file__, "exec", dont_inherit=True), vars(module))


def main() -> None:
    if sys.hexversion < 0x030900F0:
        sys.exit(f"{sys.executable} is Python {sys.version.split()[0]}, and the collection needs 3.9 or newer.")
    # Imports make many objects and no garbage.
    gc.set_threshold(100_000)
    options = json.loads(OPTIONS)
    sys.meta_path.insert(0, Importer(options["code"]))
    print(json.dumps({"reply": importlib.import_module("baremetal_kube.module_utils.runner").serve(options["call"])}))
    gc.freeze()


if __name__ == "__main__":
    main()
