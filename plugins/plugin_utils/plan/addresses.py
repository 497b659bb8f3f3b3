"""Chooses a node's addresses, and refuses to guess between networks."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from ipaddress import ip_address, ip_interface, ip_network
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.names import family_of
from ..settings.variables import Settings

Address = Mapping[str, Any]

# Interfaces that containers, virtual machines and cluster networks bring with them.
VIRTUAL_INTERFACES = re.compile(
    r"cni\d|docker\d|br-[0-9a-f]{12}|podman\d|virbr|lx[cd]br|veth|lxc|cilium_|cali|tunl|flannel|vxlan|kube-|nodelocaldns"
)


def network_of(address: Address) -> str:
    return str(ip_interface(f"{address['ip']}/{address['prefix']}").network)


def _listing(addresses: Sequence[Address]) -> str:
    return ", ".join(f"{address['ip']} on {address['interface']}" for address in addresses) or "none"


def choose(settings: Settings, family: int, on_host: Sequence[Address], in_use: Sequence[str]) -> tuple[Address, str]:
    """Return the node's address of a family, and how it was chosen. `in_use` are those of its Node."""
    own = [address for address in on_host if family_of(address["ip"]) == family]
    usable = [a for a in own if not VIRTUAL_INTERFACES.match(a["interface"]) and a["ip"] != settings.api_vip]
    for ip in (ip for ip in settings.node_ips if family_of(ip) == family):
        for address in own:
            if ip_address(address["ip"]) == ip_address(ip):
                return address, "kube_node_ips"
        raise KubeError(
            f"kube_node_ips: {ip} is not an address of this host, which has {_listing(usable)}. "
            "Correct it, or unset kube_node_ips to detect it."
        )

    candidates, source = usable, "the host's only network"
    if settings.node_interface:
        candidates = [a for a in own if a["interface"] == settings.node_interface and a["ip"] != settings.api_vip]
        source = f"kube_node_interface ({settings.node_interface})"
    if subnets := [subnet for subnet in settings.node_subnets if family_of(subnet) == family]:
        candidates = [a for a in candidates if any(ip_address(a["ip"]) in ip_network(net) for net in subnets)]
        source = f"kube_node_subnets ({', '.join(subnets)})"
    for address in candidates:
        if address["ip"] in in_use:
            return address, "its Node"

    candidates = [address for address in candidates if address["stable"]]
    if not candidates:
        limited = f" that fits {source}" if source.startswith("kube_") else ""
        raise KubeError(
            f"The cluster uses IPv{family}, and this host has no lasting IPv{family} address{limited}. "
            f"It has: {_listing(usable)}."
        )
    if len({(address["interface"], network_of(address)) for address in candidates}) > 1:
        raise KubeError(
            f"This host is on several IPv{family} networks: {_listing(candidates)}. Say which one the cluster "
            "uses, with kube_node_subnets, kube_node_interface or kube_node_ips."
        )
    return candidates[0], source
