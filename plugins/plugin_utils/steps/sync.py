"""The options of the step that sets the Nodes' labels and taints."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...module_utils.transport import pack
from ..action import Action, Options

_SYNCED = ("name", "labels", "kubelet_labels", "taints", "runtime_handlers", "config", "serving")


def options(action: Action, nodes: Iterable[Mapping[str, Any]]) -> Options:
    """`nodes` are summaries. These options are an administrator's."""
    return {
        "nodes": pack([{field: node[field] for field in _SYNCED} for node in nodes]),
        "exists": action.cluster.exists,
        "back_to": None,
        "patience": 0 if action.flow == "audit" else action.settings.ready_timeout,
        "as_kubelet": False,
        "audit": action.flow == "audit",
        "timeout": action.settings.service_timeout,
    }


def is_audited(node: Mapping[str, Any]) -> bool:
    """Whether the audit compares this node's Node and asks its kubelet."""
    return bool(node["is_member"] and not node["is_foreign"] and not node["lost_its_node"])
