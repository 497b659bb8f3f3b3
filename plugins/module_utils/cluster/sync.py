"""Applies the inventory's labels and taints, and asks each kubelet what it runs with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..clients.client import ApiError, Client, Json
from ..clients.kubeconfig import Credential
from ..clients.patient import PatientClient
from ..errors import KubeError
from ..model.change import Change
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from . import describe, kubelets, metadata, runtime_classes, serving


@dataclass(frozen=True)
class WantedNode:
    name: str
    labels: dict[str, str]
    # Those that it registers with.
    kubelet_labels: dict[str, str]
    taints: list[Json]
    runtime_handlers: list[str]
    # The kubelet's settings that it can be asked for.
    config: Json
    serving: serving.Allowed | None


@dataclass(frozen=True)
class Sync:
    # In check mode, the cluster or this node's credential may not exist yet.
    kubeconfig: Credential | None
    nodes: list[WantedNode]
    as_kubelet: bool = False
    # How long to wait for the API server, and for the kubelets.
    api_timeout: int = 0
    timeout: int = 0


@dataclass(frozen=True)
class Synced:
    # By the name of a Node.
    problems: dict[str, str] = field(default_factory=dict)
    # What a kubelet's credential may not do.
    undone: list[str] = field(default_factory=list)
    # Of a comparison, what a run would change.
    pending: list[Change] = field(default_factory=list)


@dataclass(frozen=True)
class Reversal:
    kubeconfig: Credential
    node_name: str
    earlier: Json


def converge(asked: Sync, changes: Changes) -> Synced:
    client = PatientClient.from_kubeconfig(asked.kubeconfig) if asked.kubeconfig else None
    timed = client.hasty() if client else None
    wanted, as_kubelet = asked.nodes, asked.as_kubelet
    live = describe.with_retries(lambda: _live(timed, wanted, as_kubelet), asked.api_timeout)
    problems: dict[str, str] = {}
    undone: list[str] = []
    for node in wanted:
        plan_for = functools.partial(metadata.plan, labels=node.labels, taints=node.taints, as_kubelet=as_kubelet)
        try:
            if node.name not in live and not changes.check_mode:
                raise KubeError(f"The cluster has no Node {node.name}.")
            present = live.get(node.name) or _as_registered(node)
            undone += _patch(client, node.name, present, plan_for, "set the labels and taints", changes).undone
        except KubeError as error:
            problems[node.name] = changes.redact(str(error))
    handlers = sorted({handler for node in wanted for handler in node.runtime_handlers})
    allowed = {node.name: node.serving for node in wanted if node.serving}
    if as_kubelet:
        undone += [f"creating the RuntimeClass {handler}" for handler in handlers]
        undone += ["approving its serving certificate" for _ in allowed]
    else:
        runtime_classes.converge(client, handlers, changes)
        serving.converge(client, allowed, asked.timeout, changes)
        if timed and not changes.check_mode:
            problems = {**kubelets.verify(timed, _configs(asked), asked.timeout, changes), **problems}
    return Synced(problems, undone)


def compare(asked: Sync, changes: Changes) -> Synced:
    """Change nothing, and yet ask the kubelets, which check mode does not."""
    dry = Changes(check_mode=True)
    problems = converge(asked, dry).problems
    changes.warnings += dry.warnings
    if asked.kubeconfig:
        problems = {**kubelets.verify(Client.from_kubeconfig(asked.kubeconfig), _configs(asked), 0, dry), **problems}
    return Synced(problems, pending=dry.records)


def take_back(asked: Reversal, changes: Changes) -> None:
    client = PatientClient.from_kubeconfig(asked.kubeconfig)
    if live := describe.node(client, asked.node_name):
        plan_for = functools.partial(metadata.reversal, earlier=asked.earlier)
        _patch(client, asked.node_name, live, plan_for, "restore the labels and taints", changes)


def _configs(asked: Sync) -> dict[str, Json]:
    return {node.name: node.config for node in asked.nodes}


def _live(client: Client | None, wanted: Sequence[WantedNode], as_kubelet: bool) -> dict[str, Json]:
    if not client:
        return {}
    by_name = as_kubelet or len(wanted) == 1
    found = [describe.node(client, node.name) for node in wanted] if by_name else describe.nodes(client)
    return {node["metadata"]["name"]: node for node in found if node}


def _as_registered(node: WantedNode) -> Json:
    """Predict a Node that has yet to join."""
    return {"metadata": {"labels": node.kubelet_labels}, "spec": {"taints": node.taints}}


def _patch(
    client: Client | None, name: str, live: Json, plan_for: Callable[[Json], metadata.Plan], verb: str, changes: Changes
) -> metadata.Plan:
    plan, path = plan_for(live), f"/api/v1/nodes/{name}"
    patches = [plan.patch]

    def write() -> None:
        assert client
        try:
            client.merge_patch(path, patches[-1])
        except ApiError as error:
            if error.status != 409:
                raise
            patches.append(plan_for(client.get(path)).patch)
            # Nothing is left if the conflict was with this patch's own first try.
            if patches[-1]:
                raise NotYet(str(error)) from None

    if plan.patch:
        if plan.keys:
            changes.show(f"Node {name}", _text(plan.present), _text(plan.wanted))
        changes.do(
            f"{verb} of {name}",
            lambda: poll(write, f"other clients to stop changing {path}", Deadline(20), 0.05),
            keys=plan.keys,
            node=name,
        )
    return plan


def _text(values: Mapping[str, str]) -> str:
    return "".join(f"{name}={value}\n" for name, value in sorted(values.items()))
