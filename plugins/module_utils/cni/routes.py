"""Routes to the pods of other nodes."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from ipaddress import ip_address, ip_network
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system import network
from ..system.commands import run
from ..system.files import HEADER
from ..unknown import UNKNOWN

FILE = f"{paths.CONFIG_DIR}/routes"

Routes = dict[str, str]


def _add(cidr: str, via: str) -> str:
    return f"route replace {cidr} via {via} proto {paths.ROUTE_PROTOCOL}\n"


def render(table: Mapping[str, Any], own_name: str) -> str:
    """Return the input of `ip -batch`."""
    known = [route for route in table["routes"] if route["node"] != own_name]
    # The API server has validated these; parsing them again keeps a batch file free of anything else.
    lines = [_add(str(ip_network(route["cidr"])), str(ip_address(route["via"]))) for route in known]
    lines += [f"# routes to {name}: {UNKNOWN}\n" for name in table["pending"] if name != own_name]
    return HEADER + "".join(lines)


def parse(text: str) -> Routes:
    return dict(re.findall(r"(?m)^route replace (\S+) via (\S+)", text))


def installed() -> Routes:
    return {route["to"]: route["via"] for route in network.routes("proto", paths.ROUTE_PROTOCOL)}


def require_neighbours(table: Sequence[Mapping[str, str]], own_name: str) -> None:
    links = [
        ip_network(route["to"], strict=False)
        for route in network.routes()
        if not route["via"] and route["interface"] and route["to"] != "default"
    ]
    far = {
        f"{route['node']} ({route['via']})"
        for route in table
        if route["node"] != own_name and not any(ip_address(route["via"]) in link for link in links)
    }
    if far:
        raise KubeError(
            f"kube_cni: bridge needs all nodes on one layer 2 network, and this host has no link to "
            f"{', '.join(sorted(far))}. Correct kube_node_ips, or use a CNI that tunnels or routes."
        )


def apply(wanted: Routes, present: Routes) -> None:
    removals = [f"route delete {cidr} proto {paths.ROUTE_PROTOCOL}\n" for cidr in present if cidr not in wanted]
    additions = [_add(cidr, via) for cidr, via in wanted.items() if present.get(cidr) != via]
    run(["ip", "-force", "-batch", "-"], stdin="".join(removals + additions))
    if installed() != wanted:
        raise KubeError(f"The kernel's routes differ from {FILE} right after they were set.")
