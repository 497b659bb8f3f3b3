"""Waits for Nodes to be Ready."""

from __future__ import annotations

from dataclasses import dataclass

from ..clients.client import Client, Json
from ..clients.kubeconfig import Credential
from ..errors import KubeError, some_of
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from . import describe
from .node_watch import NodeWatch


def until_ready(kubeconfig: str, name: str, deadline: Deadline) -> None:
    watch = NodeWatch(kubeconfig, name, deadline, why_not_ready)

    def ready() -> None:
        require_alive()
        watch.probe()

    poll(ready, f"{name} to be Ready (kube_ready_timeout)", deadline)


@dataclass(frozen=True)
class Awaited:
    kubeconfig: Credential
    names: list[str]
    timeout: int


def until_all_ready(asked: Awaited, changes: Changes) -> None:
    client, names = Client.from_kubeconfig(asked.kubeconfig), set(asked.names)

    def ready() -> None:
        try:
            reasons = {node["metadata"]["name"]: why_not_ready(node) for node in describe.nodes(client)}
        except KubeError as error:
            raise NotYet(str(error)) from None
        if late := sorted(name for name in names if reasons.get(name, "") is not None):
            raise NotYet(f"{some_of(late)}: {reasons.get(late[0], 'it has no Node')}")

    awaited = (
        "the add-ons to bring the pod network (kube_ready_timeout; if it comes later, set kube_trial_skip: address)"
    )
    poll(ready, awaited, Deadline(asked.timeout), interval=1)


def why_not_ready(node: Json) -> str | None:
    if describe.is_ready(node):
        return None
    return str(describe.ready_condition(node).get("message") or "the Node has no Ready condition")
