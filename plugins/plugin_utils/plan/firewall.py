"""Judges what a host's filter rules do to the cluster's traffic. Rules that others wrote are not ours to edit."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from ipaddress import ip_address, ip_network
from typing import Any

from ...module_utils.host.firewall import VRRP_GROUPS
from ...module_utils.names import family_of
from ...module_utils.resources.pod_network import BRIDGE
from ...module_utils.resources.vip import holds_vip
from ..firewall import iptables, nftables
from ..firewall.packets import Address, Block, Packet, Table, blocks
from .resolve import Resolved

_FAMILIES = {"ip": (4,), "ip6": (6,), "inet": (4, 6)}
# A chain by which the table is known to be that of a firewall that a run opens.
_OPENED = {"ufw": ("ufw-user-input", "ufw6-user-input"), "firewalld": ("INPUT_ZONES",)}
_PEERS_TRIED = 5
_ANY_PORT = 8443


@dataclass(frozen=True)
class Traffic:
    """Something that must get through. It does if any one of `packets` does, and its reply."""

    name: str
    packets: Sequence[Packet]


def problems(node: Resolved) -> Iterator[str]:
    """A live node is refused only for what is certain, since it shows by itself that the rest works."""
    if node.spec.settings.firewall == "ignore" or not node.spec.interface:
        return
    found = node.host["filter_tables"]
    for table in found:
        if table["form"] == "unread" and not node.is_member and set(_FAMILIES[table["family"]]) & {*node.spec.families}:
            yield (
                f"kube_firewall is open, and no program on this host can list the rules of its {table['name']}. "
                f"Install {table['package']}; or, if they let the cluster's traffic pass, set kube_firewall: ignore."
            )
    tables = [_table(table, node.host["firewall"]) for table in found if table["form"] != "unread"]
    stopped: dict[Block, list[str]] = defaultdict(list)
    for traffic in _traffic(node) if tables else ():
        for block in _blocks(tables, traffic):
            if (block.is_certain or not node.is_member) and traffic.name not in stopped[block]:
                stopped[block].append(traffic.name)
    for block, names in stopped.items():
        verb = "drops" if block.is_certain else "depends on more than can be judged, and may drop"
        yield (
            f"kube_firewall is open, and `{block.rule}` in the {block.table} {verb}: {'; '.join(names)}. "
            "Only firewalld and ufw can be opened for you. Allow that traffic and its replies in that table, now "
            "and at boot; or, if you know that it passes, set kube_firewall: ignore."
        )


def _table(found: Mapping[str, Any], frontend: str | None) -> Table:
    name, families = found["name"], _FAMILIES[found["family"]]
    if found["form"] == "nftables":
        return nftables.table(name, families, found["items"], found["text"], found["has_sets"])
    table = iptables.table(name, families, found["text"], found["sets"])
    if any(chain in table.chains for chain in _OPENED.get(frontend or "", ())):
        return replace(table, entries=[entry for entry in table.entries if entry.hook not in ("input", "forward")])
    return table


def _blocks(tables: Sequence[Table], traffic: Traffic) -> list[Block]:
    """Return what stands in the way of the packet that fares best."""
    tried = [
        blocks(tables, packet) + (blocks(tables, packet.reply) if packet.protocol == "tcp" else [])
        for packet in traffic.packets
    ]
    return min(tried, key=lambda found: (any(block.is_certain for block in found), len(found)))


def _peers(node: Resolved, family: int, control_planes: bool = False) -> list[Sequence[Address | None]]:
    """Return, for each of a few other nodes, the addresses that it may have."""
    nodes = node.cluster.live.get("nodes")
    others = [each for name, each in (nodes or {}).items() if name != node.spec.name]
    ips = [ip for each in others if each["control_plane"] or not control_planes for ip in each["ips"]]
    known: list[Sequence[Address | None]] = [[ip_address(ip)] for ip in ips if family_of(ip) == family]
    if known or (nodes and node.is_member):
        return known[:_PEERS_TRIED]
    if node.is_member:
        return [[None]]
    # Nodes that are yet to come are taken to be neighbours.
    own = _own(node, family)
    return [[own, *(type(own)(int(own) ^ bit) for bit in (1, 2))]]


def _own(node: Resolved, family: int) -> Address:
    return next(ip_address(ip) for ip in node.spec.ips if family_of(ip) == family)


def _link(node: Resolved) -> str:
    """The interface by which other nodes come in. An address on loopback is reached through the uplink."""
    uplinks = (route["interface"] for route in node.host["routes"] if route["to"] == "default" and route["interface"])
    return next(uplinks, "(unknown)") if node.spec.interface == "lo" else node.spec.interface


def _traffic(node: Resolved) -> Iterator[Traffic]:
    yield from _between_nodes(node)
    if node.spec.settings.cni == "bridge":
        for subnet in node.spec.pod_subnets:
            if family_of(subnet) in node.spec.families:
                yield from _of_pods(node, subnet)


def _between_nodes(node: Resolved) -> Iterator[Traffic]:
    spec, settings, family = node.spec, node.spec.settings, node.spec.families[0]
    own, link = _own(node, family), _link(node)
    control_planes, nodes = _peers(node, family, control_planes=True), _peers(node, family)

    def inward(peers: Sequence[Address | None], port: int, protocol: str = "tcp") -> list[Packet]:
        return [Packet(family, peer, own, link, "", port, protocol) for peer in peers]

    def outward(peers: Sequence[Address | None], port: int) -> list[Packet]:
        return [Packet(family, own, peer, "", link, port) for peer in peers]

    loopback = ip_address("127.0.0.1" if family == 4 else "::1")
    for ends in (("lo", ""), ("", "lo")):
        yield Traffic("connections over loopback", [Packet(family, loopback, loopback, *ends, 10248)])
    for peer in control_planes:
        yield Traffic("TCP 10250 from the control planes", inward(peer, 10250))
        yield Traffic(f"TCP {settings.api_port} to the control planes", outward(peer, settings.api_port))
        for port in (2379, 2380) if spec.control_plane and not settings.etcd_external else ():
            for packets in (inward(peer, port), outward(peer, port)):
                yield Traffic("TCP 2379 and 2380 between the control planes", packets)
    for peer in nodes:
        if spec.control_plane:
            yield Traffic(f"TCP {settings.api_port} from the nodes", inward(peer, settings.api_port))
            yield Traffic("TCP 10250 to the nodes", outward(peer, 10250))
        if settings.cni == "cilium" and not node.is_member:
            tunnels = inward(peer, 8472, "udp") + inward(peer, 6081, "udp")
            yield Traffic("UDP 8472 or 6081 from the nodes", tunnels)
    if holds_vip(spec):
        yield from _vrrp(node, control_planes)


def _vrrp(node: Resolved, control_planes: Sequence[Sequence[Address | None]]) -> Iterator[Traffic]:
    family, link = family_of(str(node.spec.settings.api_vip)), _link(node)
    group, link_local = ip_address(VRRP_GROUPS[family]), ip_address("fe80::2")
    for peer in control_planes if family in node.spec.families else ():
        for sources, ends in ((peer, (link, "")), ([_own(node, family)], ("", link))):
            packets = [Packet(family, each if family == 4 else link_local, group, *ends, 0, "vrrp") for each in sources]
            yield Traffic("VRRP between the control planes", packets)


def _of_pods(node: Resolved, subnet: str) -> Iterator[Traffic]:
    spec, family, network = node.spec, family_of(subnet), ip_network(subnet)
    cidrs = live["pod_cidrs"] if (live := node.enrolment.get("node")) else []
    own = next((ip_network(cidr) for cidr in cidrs if family_of(cidr) == family), network)
    if own.num_addresses < 8:
        return
    gateway, near, beside, far, link = own[1], own[2], own[3], network[-3], _link(node)
    between = f"forwarding between the pods of {subnet}"

    yield Traffic(between, [Packet(family, near, beside, BRIDGE, BRIDGE, _ANY_PORT)])
    yield Traffic(f"connections to the pods of {subnet}", [Packet(family, gateway, near, "", BRIDGE, _ANY_PORT)])
    if spec.control_plane and family == spec.families[0]:
        packet = Packet(family, near, _own(node, family), BRIDGE, "", spec.settings.api_port)
        yield Traffic(f"TCP {spec.settings.api_port} from {subnet}", [packet])
    if _peers(node, family):
        yield Traffic(between, [Packet(family, near, far, BRIDGE, link, _ANY_PORT)])
        yield Traffic(between, [Packet(family, far, near, link, BRIDGE, _ANY_PORT)])
    # The API server calls webhooks from its node's address, and pods call the API server at that address.
    for peers in _peers(node, family, control_planes=True) if family == spec.families[0] else ():
        name = f"forwarding between the nodes and {subnet}"
        yield Traffic(name, [Packet(family, near, peer, BRIDGE, link, spec.settings.api_port) for peer in peers])
        if not node.is_member:
            yield Traffic(name, [Packet(family, peer, near, link, BRIDGE, _ANY_PORT) for peer in peers])
