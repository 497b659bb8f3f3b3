"""What the steps on a control plane share."""

from __future__ import annotations

from ...module_utils.system.changes import File
from ..action import Action


def applied_configuration(action: Action) -> File:
    """What a live control plane stores once its kubeadm configuration is applied."""
    node = action.node
    return action.stream.stored(() if node.spec.first else tuple(node.enrolment["ca_hashes"]))
