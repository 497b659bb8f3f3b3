"""Judges the network that a host is attached to: who is its neighbour, its MTU, and the virtual IP on it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address, ip_network

from ...module_utils.cni.install import MIN_MTU
from ...module_utils.errors import some_of
from ...module_utils.model.observed import Address
from ...module_utils.names import family_of
from .addresses import VIRTUAL_INTERFACES, network_of
from .resolve import Resolved

ONE_NETWORK = "kube_cni: bridge needs all nodes on one layer 2 network"
REMEDY = "Correct kube_node_ips, or use a CNI that tunnels or routes."


def attached(node: Resolved) -> list[str]:
    """The networks that this host reaches without a router."""
    links = [(route["to"], route["interface"]) for route in node.host["routes"] if not route["via"]]
    links += [(network_of(address), address["interface"]) for address in node.host["addresses"]]
    own = {address["interface"] for address in _own(node)}
    networks = {
        ip_network(to, strict=False)
        for to, name in links
        if to != "default" and name and (name in own or not VIRTUAL_INTERFACES.match(name))
    }
    return sorted(str(network) for network in networks if not network.is_link_local)


def _own(node: Resolved) -> list[Address]:
    return [address for address in node.host["addresses"] if address["ip"] in node.spec.ips]


def out_of_reach(networks: Sequence[str], peers: Mapping[str, Sequence[str]]) -> str:
    links = list(map(ip_network, networks))
    far = [
        f"{name} ({ip})"
        for name, ips in sorted(peers.items())
        for ip in ips
        if not any(ip_address(ip) in link for link in links)
    ]
    return some_of(far)


def neighbours(node: Resolved) -> Iterator[str]:
    """Routes to the pods of another node go through its address, which must be on the link."""
    spec = node.spec
    if spec.settings.cni != "bridge" or node.is_member or len(_own(node)) < len(spec.ips):
        return
    networks = attached(node)
    peers = {
        name: [ip for ip in peer["ips"] if family_of(ip) in spec.families]
        for name, peer in node.cluster.live.get("nodes", {}).items()
        if name != spec.name
    }
    if far := out_of_reach(networks, peers):
        yield f"{ONE_NETWORK}, and this host has no link to {far}. It is on {', '.join(networks)}. {REMEDY}"
    elif not peers and not spec.first:
        no_nodes = {address["ip"] for address in node.host["addresses"]}
        no_nodes |= {route["via"] for route in node.host["routes"] if route["via"]}
        for address in _own(node):
            links = [ip_network(each) for each in networks if family_of(each) == family_of(address["ip"])]
            if all(link.num_addresses == 1 and str(link[0]) in no_nodes for link in links):
                yield f"{ONE_NETWORK}, and this host's {network_of(address)} has no neighbours. {REMEDY}"


def mtu(node: Resolved) -> Iterator[str]:
    given, family = node.spec.settings.cni_mtu, max(node.spec.families)
    if node.spec.settings.cni != "bridge":
        return
    if given is None:
        if node.spec.interface == "lo":
            yield f"kube_cni_mtu is unset, and the node's address {node.spec.ips[0]} is on lo. Set it to the network's."
        return
    if given < MIN_MTU[family]:
        yield f"kube_cni_mtu: {given} is below the {MIN_MTU[family]} that IPv{family} needs. Raise it, or unset it."
    for address in _own(node):
        if given > address["mtu"]:
            yield (
                f"kube_cni_mtu: {given} is above the {address['mtu']} of {address['interface']}, so large packets "
                "could not leave the node. Lower it, or unset it."
            )


def virtual_ip(node: Resolved) -> Iterator[str]:
    spec, vip = node.spec, node.spec.settings.api_vip
    if not vip or not spec.control_plane:
        return
    address = ip_address(vip)
    on_interface = [
        network_of(a) for a in node.host["addresses"] if a["interface"] == spec.interface and a["ip"] != vip
    ]
    networks = list(dict.fromkeys([*spec.networks, *on_interface]))
    homes = [network for network in map(ip_network, networks) if address in network]
    taken = set(spec.ips)
    if not node.is_member:
        taken |= {route["via"] for route in node.host["routes"] if route["via"]}
        taken |= {ip for peer in node.cluster.live.get("nodes", {}).values() for ip in peer["ips"]}
        taken |= {str(home.broadcast_address) for home in homes if home.version == 4 and home.num_addresses > 2}
    if vip in taken or not homes:
        yield (
            f"kube_api_vip: {vip} is not a free address in this host's {' or '.join(networks)}. "
            "Choose one there that no host or router has."
        )
