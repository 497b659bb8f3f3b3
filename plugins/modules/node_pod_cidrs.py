"""The documentation of the action of the same name, which calls podcidr_wait."""

DOCUMENTATION = r"""
module: node_pod_cidrs
short_description: Wait for this node's pod CIDRs
version_added: 0.1.0
description:
  - Calls M(baremetal.kube.podcidr_wait) with the kubelet's credentials.
    In check mode it does not ask a host that has yet to join.
author: The baremetal.kube maintainers
extends_documentation_fragment:
  - baremetal.kube.attributes.read_only
  - baremetal.kube.attributes.internal
options:
  node_name:
    description: This node's name.
    type: str
    required: true
  timeout:
    description: Seconds to wait.
    type: int
    required: true
"""
