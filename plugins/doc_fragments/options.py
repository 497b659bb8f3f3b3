"""Options that several of the roles' steps have."""

from __future__ import annotations


class ModuleDocFragment:
    KUBECONFIG = r"""
options:
  kubeconfig:
    description: The credential to use.
    type: path
    required: true
"""

    NODE_NAME = r"""
options:
  node_name:
    description: The name of the Node.
    type: str
    required: true
"""

    TIMEOUT = r"""
options:
  timeout:
    description: Seconds that each wait of the step may take.
    type: int
    required: true
"""

    RECORD = r"""
options:
  record:
    description: What the host stores about its enrolment.
    type: dict
    required: true
"""

    REPLACED = r"""
options:
  replaced:
    description: Binaries that an earlier task replaced, or in check mode would have.
    type: list
    elements: str
    default: []
"""

    STORED_CONFIGURATION = r"""
options:
  files:
    description: The copy of the configuration that stays on the host, packed.
    type: str
    required: true
"""
