"""Waits for this host's Node to be Ready."""

from __future__ import annotations

from typing import Any

from .. import paths
from ..api.client import Client
from ..errors import KubeError
from ..kubelet.health import HEALTHZ
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes
from ..system.http import require_healthy
from . import describe


def wait(params: dict[str, Any], changes: Changes) -> None:
    if not changes.check_mode:
        await_ready(params["node_name"], params["timeout"])


def await_ready(name: str, timeout: float) -> None:
    client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)

    def ready() -> None:
        # The Node stays Ready for most of a minute after its kubelet has died.
        require_healthy(HEALTHZ)
        try:
            condition = describe.ready_condition(describe.node(client, name) or {})
        except KubeError as error:
            raise NotYet(str(error)) from None
        if condition.get("status") != "True":
            raise NotYet(condition.get("message") or "the Node has no Ready condition")

    try:
        poll(ready, f"{name} to be Ready (kube_ready_timeout)", Deadline(timeout), interval=0.25)
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None
