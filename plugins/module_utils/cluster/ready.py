"""Waits for this host's Node to be Ready."""

from __future__ import annotations

from typing import Any

from .. import paths
from ..api.client import Json
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..poller import Deadline, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes
from . import describe
from .node_watch import NodeWatch


def wait(params: dict[str, Any], changes: Changes) -> None:
    try:
        until_ready(paths.KUBELET_KUBECONFIG, params["node_name"], Deadline(params["timeout"]))
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None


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
