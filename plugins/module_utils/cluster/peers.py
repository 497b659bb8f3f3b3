"""Reads every node's pod CIDRs and addresses, from which each node makes its routes."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..api.client import Client
from ..system.changes import Changes
from . import describe


def read(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    exists = params["exists"] or not changes.check_mode
    nodes = list(describe.nodes(Client.from_kubeconfig(params["kubeconfig"]))) if exists else []
    nodes = [node for node in nodes if node["metadata"]["name"] not in params["leaving"]]
    allocated = {node["metadata"]["name"] for node in nodes if node["spec"].get("podCIDRs")}
    table = describe.route_table(nodes, sorted(set(params["nodes"]) - allocated) if changes.check_mode else [])
    for warning in warnings(table, params["nodes"]):
        changes.warn(warning)
    return {"table": table}


def warnings(table: Mapping[str, Any], in_run: Sequence[str]) -> Iterator[str]:
    for route in table["unroutable"]:
        yield f"No route to {route['cidr']}: its node {route['node']} has no InternalIP of that family."
    if behind := sorted(set(table["outdated"]) - set(in_run)):
        yield (
            f"These nodes are outside this run and lack current pod routes: {', '.join(behind)}. "
            "Run the playbook baremetal.kube.routes on them."
        )
