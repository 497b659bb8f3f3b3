"""Waits for this host's Node to be Ready."""

from __future__ import annotations

from ..clients.client import Json
from ..kubelet.health import require_alive
from ..poller import Deadline, poll
from . import describe
from .node_watch import NodeWatch


def until_ready(kubeconfig: str, name: str, deadline: Deadline) -> None:
    watch = NodeWatch(kubeconfig, name, deadline, why_not_ready)

    def ready() -> None:
        require_alive()
        watch.probe()

    poll(ready, f"{name} to be Ready (kube_ready_timeout)", deadline)


def why_not_ready(node: Json) -> str | None:
    if describe.is_ready(node):
        return None
    return str(describe.ready_condition(node).get("message") or "the Node has no Ready condition")
