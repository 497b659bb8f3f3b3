"""Waits for this host's Node to be Ready."""

from __future__ import annotations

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


def healthy_node(client: Client, name: str, require_ready: bool = True) -> Json:
    # The Node stays Ready for most of a minute after its kubelet has died.
    require_healthy(HEALTHZ)
    try:
        node = describe.node(client, name)
    except KubeError as error:
        raise NotYet(str(error)) from None
    if not node:
        raise NotYet(f"the cluster has no Node {name}")
    condition = describe.ready_condition(node)
    if require_ready and condition.get("status") != "True":
        raise NotYet(condition.get("message") or "the Node has no Ready condition")
    return node


def wait(params: dict[str, Any], changes: Changes) -> None:
    if changes.check_mode:
        return
    name, client = params["node_name"], Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
    try:
        poll(
            lambda: healthy_node(client, name), f"{name} to be Ready (kube_ready_timeout)", Deadline(params["timeout"])
        )
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None
