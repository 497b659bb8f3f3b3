"""Routes to the pods of other nodes: as the Nodes give them, on file, and in the kernel."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from .. import paths
from ..clients.client import Json
from ..cluster import describe
from ..system import network
from ..system.commands import attempt
from ..system.files import HEADER, read_text

FILE = f"{paths.CONFIG_DIR}/routes"

Routes = dict[str, str]


@dataclass(frozen=True)
class Peer:
    """One pod CIDR of another node. It has no `via` if that node has no address of its family."""

    node: str
    cidr: str
    via: str | None
    ready: bool


def of_node(node: Json) -> list[Peer]:
    # The API server has validated these. Parsing them again keeps anything else out of a batch for `ip`.
    addresses = {address.version: str(address) for address in map(ip_address, reversed(describe.internal_ips(node)))}
    return [
        Peer(node["metadata"]["name"], str(cidr), addresses.get(cidr.version), describe.is_ready(node))
        for cidr in (ip_network(text, strict=False) for text in node["spec"].get("podCIDRs", []))
    ]


def through(peers: Sequence[Peer]) -> Routes:
    return {peer.cidr: peer.via for peer in peers if peer.via}


def _add(cidr: str, via: str) -> str:
    return f"route replace {cidr} via {via} proto {paths.ROUTE_PROTOCOL}\n"


def render(wanted: Routes) -> str:
    """Return the input of `ip -batch`."""
    return HEADER + "".join(_add(cidr, via) for cidr, via in sorted(wanted.items()))


def on_file() -> Routes | None:
    text = read_text(FILE)
    return None if text is None else dict(re.findall(r"(?m)^route replace (\S+) via (\S+)", text))


def installed() -> Routes:
    return {route["to"]: route["via"] or "" for route in network.routes("proto", paths.ROUTE_PROTOCOL)}


def apply(wanted: Routes) -> list[str]:
    """Return the CIDRs that the kernel did not take, as when their node is on no link of this host."""
    present = installed()
    if present != wanted:
        removals = [f"route delete {cidr} proto {paths.ROUTE_PROTOCOL}\n" for cidr in present if cidr not in wanted]
        additions = [_add(cidr, via) for cidr, via in wanted.items() if present.get(cidr) != via]
        attempt(["ip", "-force", "-batch", "-"], stdin="".join(removals + additions))
        present = installed()
    return sorted(cidr for cidr, via in wanted.items() if present.get(cidr) != via)
