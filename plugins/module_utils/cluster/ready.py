"""Waits for this host's Node to be Ready."""

from __future__ import annotations

import contextlib
from typing import Any

from .. import paths
from ..api.client import Client, Json
from ..errors import KubeError
from ..kubelet.health import HEALTHZ
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes
from ..system.http import require_healthy
from . import describe

_NODES = "/api/v1/nodes"
_WATCH_SECONDS = 60


def healthy_node(client: Client, name: str, require_ready: bool = True) -> Json:
    # The Node stays Ready for most of a minute after its kubelet has died.
    require_healthy(HEALTHZ)
    try:
        node = describe.node(client, name)
    except KubeError as error:
        raise NotYet(str(error)) from None
    if not node:
        raise NotYet(f"the cluster has no Node {name}")
    if require_ready and not describe.is_ready(node):
        raise NotYet(describe.ready_condition(node).get("message") or "the Node has no Ready condition")
    return node


def wait(params: dict[str, Any], changes: Changes) -> None:
    if changes.check_mode:
        return
    try:
        until_ready(Client.from_kubeconfig(paths.KUBELET_KUBECONFIG), params["node_name"], Deadline(params["timeout"]))
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None


def until_ready(client: Client, name: str, deadline: Deadline) -> None:
    """It watches, so that a node asks no more often when a busy cluster keeps it waiting."""

    def ready() -> None:
        node = healthy_node(client, name, require_ready=False)
        if not describe.is_ready(node):
            _await_news(client, node, min(deadline.remaining, _WATCH_SECONDS))
            healthy_node(client, name)

    poll(ready, f"{name} to be Ready (kube_ready_timeout)", deadline)


def _await_news(client: Client, node: Json, seconds: float) -> None:
    """Return when the Node is Ready or the watch is over. The next look tells which, and why."""
    only_this = {"fieldSelector": f"metadata.name={node['metadata']['name']}"}
    # From no version, a watch begins with the present state, however long ago that last changed.
    with contextlib.suppress(KubeError), contextlib.closing(client.watch(_NODES, "", only_this, seconds)) as events:
        for event in events:
            if describe.is_ready(event["object"]):
                return
