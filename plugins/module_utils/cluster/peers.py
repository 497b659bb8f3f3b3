"""Reads every node's pod CIDRs and addresses, from which each node makes its routes."""

from __future__ import annotations

from typing import Any

from ..api.client import Client
from ..system.changes import Changes
from ..system.state import digest
from . import describe

# The digest of the table that a node routes by. It shows who is behind without asking each host.
ANNOTATION = "kube.baremetal/routes"


def read(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    exists = params["exists"] or not changes.check_mode
    nodes = list(describe.nodes(Client.from_kubeconfig(params["kubeconfig"]))) if exists else []
    table, allocated = [], set()
    for node in nodes:
        name = node["metadata"]["name"]
        for cidr in node["spec"].get("podCIDRs", []):
            allocated.add(name)
            via = next((ip for ip in describe.internal_ips(node) if (":" in ip) == (":" in cidr)), None)
            if via:
                table.append({"node": name, "cidr": cidr, "via": via})
            else:
                changes.warn(f"No route to {cidr}: its node {name} has no InternalIP of that family.")
    table.sort(key=lambda route: (route["node"], route["cidr"]))
    pending = sorted(set(params["nodes"]) - allocated) if changes.check_mode else []
    version = digest([table, pending])[:16]
    outdated = {
        node["metadata"]["name"] for node in nodes if node["metadata"].get("annotations", {}).get(ANNOTATION) != version
    }
    behind = sorted(outdated - set(params["nodes"]))
    if behind:
        changes.warn(
            f"These nodes are outside this run and lack current pod routes: {', '.join(behind)}. "
            "Run the playbook baremetal.kube.routes on them."
        )
    return {
        "table": {"routes": table, "pending": pending, "version": version, "outdated": sorted(outdated)},
        "behind": behind,
    }
