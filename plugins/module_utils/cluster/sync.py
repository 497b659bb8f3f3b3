"""Brings Node objects in line with the inventory, and asks each kubelet what it runs with."""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

from ..clients.client import ApiError, Client, Json
from ..errors import KubeError
from ..identity import serving
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..transport import unpack
from . import describe, kubelets, metadata, runtime_classes


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    wanted: list[Json] = unpack(params["nodes"])
    if params["audit"]:
        return _audit(Client.from_kubeconfig(params["kubeconfig"]), wanted, params)
    # In check mode, the cluster or this node's credential may not exist yet.
    client = None if changes.check_mode and not params["exists"] else Client.from_kubeconfig(params["kubeconfig"])
    if client and params["back_to"]:
        _take_back(client, wanted[0]["name"], params["back_to"], changes)
        return {"problems": {}, "undone": []}
    return _converge(client, wanted, params, changes)


def _take_back(client: Client, name: str, earlier: Json, changes: Changes) -> None:
    if live := describe.node(client, name):
        plan_for = functools.partial(metadata.reversal, earlier=earlier)
        _patch(client, name, live, plan_for, "restore the labels and taints", changes)


def _converge(client: Client | None, wanted: list[Json], params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    as_kubelet = params["as_kubelet"]
    live = describe.with_retries(lambda: _live(client, wanted, as_kubelet), params["patience"])
    problems: dict[str, str] = {}
    undone: list[str] = []
    for node in wanted:
        name = node["name"]
        try:
            if name not in live and not changes.check_mode:
                raise KubeError(f"The cluster has no Node {name}.")
            undone += _converge_node(client, live.get(name) or _as_registered(node), node, as_kubelet, changes)
        except KubeError as error:
            problems[name] = changes.redact(str(error))
    handlers = sorted({handler for node in wanted for handler in node["runtime_handlers"]})
    unapproved: list[str] = []
    if as_kubelet:
        undone += [f"creating the RuntimeClass {handler}" for handler in handlers]
        undone += ["approving its serving certificate" for node in wanted if node["serving"]]
    else:
        runtime_classes.converge(client, handlers, changes)
        unapproved = serving.converge(client, wanted, params["timeout"], changes)
        if client and not changes.check_mode:
            problems = {**kubelets.verify(client, wanted, params["timeout"], changes), **problems}
    return {"problems": problems, "undone": undone, "unapproved": unapproved}


def _audit(client: Client, wanted: list[Json], params: dict[str, Any]) -> dict[str, Any]:
    """Change nothing, and yet ask the kubelets, which check mode does not."""
    dry = Changes(check_mode=True)
    problems = _converge(client, wanted, params, dry)["problems"]
    return {"pending": dry.actions, "problems": {**kubelets.verify(client, wanted, 0, dry), **problems}}


def _live(client: Client | None, wanted: Sequence[Json], as_kubelet: bool) -> dict[str, Json]:
    if not client:
        return {}
    by_name = as_kubelet or len(wanted) == 1
    found = [describe.node(client, node["name"]) for node in wanted] if by_name else describe.nodes(client)
    return {node["metadata"]["name"]: node for node in found if node}


def _as_registered(node: Json) -> Json:
    """Predict a Node that has yet to join."""
    return {"metadata": {"labels": node["kubelet_labels"]}, "spec": {"taints": node["taints"]}}


def _converge_node(client: Client | None, live: Json, node: Json, as_kubelet: bool, changes: Changes) -> list[str]:
    plan_for = functools.partial(metadata.plan, labels=node["labels"], taints=node["taints"], as_kubelet=as_kubelet)
    return _patch(client, node["name"], live, plan_for, "set the labels and taints", changes).undone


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
            raise NotYet(str(error)) from None

    if plan.patch:
        if plan.before != plan.after:
            changes.show(f"Node {name}", plan.before, plan.after)
        changes.do(f"{verb} of {name}", lambda: poll(write, path, Deadline(20), 0.05))
    return plan
