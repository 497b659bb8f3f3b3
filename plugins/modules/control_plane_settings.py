#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: control_plane_settings
short_description: Apply changed settings to a live control plane
version_added: 0.1.0
description:
  - Renews the parts whose settings, patch files or manifests changed, restores them if they do not recover,
    and uploads the settings to the cluster.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
  - baremetal.kube.options.stored_configuration
options:
  parts:
    description: A digest of the wanted settings of each part.
    type: dict
    required: true
  planned:
    description: The parts that the plan found changed.
    type: list
    elements: str
    required: true
  version:
    description: The version that the configuration names.
    type: str
    required: true
  patch_directory:
    description: The directory of kubeadm's own patches.
    type: str
  documents:
    description: The configuration that kubeadm runs with, packed.
    type: str
    required: true
  stream:
    description: The whole configuration, for C(kubeadm config validate), packed.
    type: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.kubeadm.reconfigure import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "parts": {"type": "dict", "required": True},
    "planned": {"type": "list", "elements": "str", "required": True},
    "version": {"type": "str", "required": True},
    "patch_directory": {"type": "str"},
    "documents": PACKED,
    "stream": PACKED,
    "files": PACKED,
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
