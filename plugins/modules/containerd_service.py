#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: containerd_service
short_description: Converge containerd
version_added: 0.1.0
description:
  - Writes containerd's files, restarts it if it does not run on them, and asks it through CRI what it uses.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.timeout
  - baremetal.kube.options.replaced
options:
  files:
    description: The files that containerd reads at start, packed.
    type: str
    required: true
  meaning:
    description: A digest of what config.toml means.
    type: str
    required: true
  plan:
    description: What the files were planned from, the edits that they replace, and the record to keep, packed.
    type: str
    required: true
  key:
    description: The one-time key that masks the host's files, which come back if they changed since the plan.
    type: str
    required: true
  registry_files:
    description: The files that containerd reads at each pull, packed.
    type: str
    required: true
  imports:
    description: Patterns of the files that config.toml imports.
    type: list
    elements: str
    default: []
  systemd_cgroup:
    description: Whether the default runtime must use the systemd cgroup driver.
    type: bool
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.containerd.service import converge
from ..module_utils.runner import run_module
from ..module_utils.transport import PACKED

ARGUMENT_SPEC = {
    "files": PACKED,
    "meaning": {"type": "str", "required": True},
    "plan": PACKED,
    "key": {"type": "str", "required": True, "no_log": True},
    "registry_files": PACKED,
    "imports": {"type": "list", "elements": "str", "default": []},
    "systemd_cgroup": {"type": "bool", "required": True},
    "replaced": {"type": "list", "elements": "str", "default": []},
    "timeout": {"type": "int", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), converge)


if __name__ == "__main__":
    main()
