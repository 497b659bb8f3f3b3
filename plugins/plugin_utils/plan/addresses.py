"""Chooses a node's addresses, and refuses to guess between networks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from ipaddress import ip_address, ip_interface, ip_network

from ...module_utils.errors import KubeError
from ...module_utils.model.observed import Address
from ...module_utils.names import family_of
from ..settings.variables import Settings

# Interfaces that containers, virtual machines and cluster networks bring with them.
VIRTUAL_INTERFACES = re.compile(
    r"lo$|cni\d|docker\d|br-[0-9a-f]{12}|podman\d|virbr|lx[cd]br|veth|lxc|cilium_|cali|tunl|flannel|vxlan|kube-|nodelocaldns"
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
    others = [address for address in own if address["ip"] != settings.api_vip]
    if settings.node_interface:
        candidates = others = [address for address in others if address["interface"] == settings.node_interface]
        source = f"kube_node_interface ({settings.node_interface})"
    if subnets := [subnet for subnet in settings.node_subnets if family_of(subnet) == family]:
        candidates = _within(candidates, subnets) or _within(others, subnets)
        source = f"kube_node_subnets ({', '.join(subnets)})"
    for address in candidates:
        if address["ip"] in in_use:
            return address, "its Node"

    is_limited = bool(settings.node_interface or subnets)
    candidates = [address for address in candidates if address["stable"]]
    if not candidates:
        limited = f" that fits {source}" if is_limited else ""
        raise KubeError(
            f"The cluster uses IPv{family}, and this host has no lasting IPv{family} address{limited}. "
            f"It has: {_listing(usable)}."
        )
    candidates = [address for address in candidates if not _floats(address, candidates)]
    if len({(address["interface"], network_of(address)) for address in candidates}) > 1:
        remedy = (
            f"All of them fit {source}. Narrow kube_node_subnets to one, or name the address in kube_node_ips."
            if is_limited
            else "Say which one the cluster uses, with kube_node_subnets, kube_node_interface or kube_node_ips."
        )
        raise KubeError(f"This host is on several IPv{family} networks: {_listing(candidates)}. {remedy}")
    return candidates[0], source


def _within(addresses: Sequence[Address], subnets: Sequence[str]) -> list[Address]:
    return [a for a in addresses if any(ip_address(a["ip"]) in ip_network(subnet) for subnet in subnets)]


def _floats(address: Address, beside: Sequence[Address]) -> bool:
    """A /32 or /128 inside the network of another address is how keepalived and its like add a virtual one."""
    wider = [network_of(other) for other in beside if other["prefix"] < address["prefix"]]
    return ip_network(network_of(address)).num_addresses == 1 and bool(_within([address], wider))
