#!/usr/bin/python
from __future__ import annotations

DOCUMENTATION = r"""
module: node_ready
short_description: Wait for a node to work
version_added: 0.1.0
description:
  - Waits until the Node is Ready and a trial pod works on it. In check mode its action does not call it.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes
  - baremetal.kube.attributes.internal
  - baremetal.kube.options.node_name
  - baremetal.kube.options.timeout
options:
  on_bridge:
    description: Whether the pod network is the collection's, and so must work by now.
    type: bool
    required: true
  api_server:
    description: Whether to wait for this host's own API server too.
    type: bool
    required: true
  trial:
    description: What the kubelet gives a pod, for the trial pod.
    type: dict
    required: true
  service_subnets:
    description: The cluster's Service subnets.
    type: list
    elements: str
    required: true
"""

from ansible.module_utils.basic import AnsibleModule

from ..module_utils.runner import run_module
from ..module_utils.trial.newcomer import accept

ARGUMENT_SPEC = {
    "node_name": {"type": "str", "required": True},
    "timeout": {"type": "int", "required": True},
    "on_bridge": {"type": "bool", "required": True},
    "api_server": {"type": "bool", "required": True},
    "trial": {"type": "dict", "required": True},
    "service_subnets": {"type": "list", "elements": "str", "required": True},
}


def main() -> None:
    run_module(AnsibleModule(argument_spec=ARGUMENT_SPEC, supports_check_mode=True), accept)


if __name__ == "__main__":
    main()
