#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_images
short_description: Import a bundle's images
version_added: 0.1.0
description:
  - Imports the images that containerd lacks, pins them against the kubelet's collection, and asks CRI for them.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
options:
  images:
    description: The id of each image, by its name.
    type: dict
    required: true
  chunks:
    description: The archives that were copied to the host, by image name.
    type: dict
  architecture:
    description: The host's architecture.
    type: str
    required: true
  snapshotter:
    description: The snapshotter that CRI uses, if it is not the default.
    type: str
  local:
    description: Whether C(ctr) must be told to import without the transfer service.
    type: bool
    required: true
  timeout:
    description: Seconds to wait for CRI.
    type: int
    required: true
  import_timeout:
    description: Seconds that one import may take.
    type: int
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.binaries.chunks import CHUNKS
from ..module_utils.containerd.images import converge
from ..module_utils.runner import run_module

ARGUMENT_SPEC = {
    "images": {"type": "dict", "required": True},
    "chunks": CHUNKS,
    "architecture": {"type": "str", "required": True},
    "snapshotter": {"type": "str"},
    "local": {"type": "bool", "required": True},
    "timeout": {"type": "int", "required": True},
    "import_timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
