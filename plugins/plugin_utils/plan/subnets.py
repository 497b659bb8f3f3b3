"""Decides the pod and Service subnets, and checks them against each other and the host's networks."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_network
from typing import Any

from ...module_utils.findings import Findings
from ...module_utils.names import family_of
from ...module_utils.options import entries
from ..documents.values import lookup
from ..libraries import library
from ..render.kubeadm import Document, arguments_of
from ..settings.variables import Settings
from ..spec import NodeSpec

_FAMILIES = {"ipv4": [4], "ipv6": [6], "dual": [4, 6]}
_PODS = {4: "10.244.0.0/16", 6: "fd00:10:244::/56"}
_SERVICES = {4: "10.96.0.0/16", 6: "fd00:10:96::/112"}
# An earlier life of this node may have left routes on these.
_POD_INTERFACES = ("cni", "cilium_", "lxc")
_NODE_MASKS = {4: 24, 6: 64}
# kubeadm's limits: on the bits that number the nodes, and on those that number the Services.
_MOST_NODE_BITS, _SERVICE_BITS = 16, range(4, 21)


def decide(settings: Settings, live: Document, findings: Findings) -> tuple[list[str], list[str]]:
    """Return the pod and the Service subnets. Unset ones are the live cluster's, else defaults."""
    chosen = []
    for variable, given, key in (
        ("kube_pod_subnets", settings.pod_subnets, "podSubnet"),
        ("kube_service_subnets", settings.service_subnets, "serviceSubnet"),
    ):
        in_use = [str(ip_network(cidr, strict=False)) for cidr in entries(lookup(live, "networking", key))]
        if given and in_use and given != in_use:
            findings.problem(
                f"{variable}: {','.join(given)} is not the cluster's {','.join(in_use)}. "
                "The subnets of a live cluster cannot change; correct the variable, or unset it."
            )
        chosen.append(in_use or given)
    pods, services = chosen
    families = list(map(family_of, services or pods)) or _FAMILIES[settings.ip_family or "ipv4"]
    pods, services = pods or [_PODS[f] for f in families], services or [_SERVICES[f] for f in families]
    if sorted(map(family_of, pods)) != sorted(families):
        findings.problem(
            f"kube_pod_subnets ({', '.join(pods)}) and kube_service_subnets ({', '.join(services)}) "
            "are not of the same IP families. Give both one CIDR for each family."
        )
    if settings.ip_family and _FAMILIES[settings.ip_family] != sorted(families):
        findings.problem(f"kube_ip_family: {settings.ip_family} does not fit the subnets {', '.join(services)}.")
    return pods, services


def _network(cidr: str) -> Any:
    return library("netaddr").IPNetwork(cidr)


def _overlap(one: str, other: str) -> bool:
    return _network(one) in _network(other) or _network(other) in _network(one)


def overlaps(spec: NodeSpec) -> Iterator[str]:
    for pods in spec.pod_subnets:
        for services in spec.service_subnets:
            if _overlap(pods, services):
                yield (
                    f"kube_pod_subnets: {pods} overlaps kube_service_subnets ({services}). "
                    f"Choose separate ranges, such as {_PODS[family_of(pods)]} and {_SERVICES[family_of(pods)]}."
                )


def route_conflicts(spec: NodeSpec, routes: Sequence[Mapping[str, Any]]) -> Iterator[str]:
    for route in routes:
        # Two /1 routes are how a VPN takes over the default route.
        is_default = route["to"] == "default" or route["to"].endswith("/1")
        is_own = (route["interface"] or "").startswith(_POD_INTERFACES)
        for variable, subnets in (
            ("kube_pod_subnets", spec.pod_subnets),
            ("kube_service_subnets", spec.service_subnets),
        ):
            for subnet in subnets if not (is_default or is_own) else ():
                if _overlap(subnet, route["to"]):
                    via = f" via {route['via']}" if route["via"] else ""
                    yield (
                        f"{variable}: {subnet} overlaps this host's route {route['to']}{via} dev "
                        f"{route['interface']}. Choose a range that the site does not use."
                    )


def size_problems(spec: NodeSpec, cluster: Document, nodes: int) -> Iterator[str]:
    arguments = arguments_of(lookup(cluster, "controllerManager", "extraArgs"))
    for subnet in spec.pod_subnets:
        family = family_of(subnet)
        given = arguments.get(f"node-cidr-mask-size-ipv{family}") or arguments.get("node-cidr-mask-size")
        mask = int(str(given)) if str(given).isdecimal() else _NODE_MASKS[family]
        bits = mask - _network(subnet).prefixlen
        if bits < 0 or 2**bits < nodes:
            room = 0 if bits < 0 else 2**bits
            yield f"kube_pod_subnets: {subnet} has room for {room} nodes with a /{mask} each, not {nodes}. Widen it."
        elif bits > _MOST_NODE_BITS:
            widest = mask - _MOST_NODE_BITS
            yield f"kube_pod_subnets: {subnet} is too wide for a /{mask} per node. Give at most a /{widest}."
        elif (flag := f"node-cidr-mask-size-ipv{family}") not in arguments and not (
            0 <= _NODE_MASKS[family] - _network(subnet).prefixlen <= _MOST_NODE_BITS
        ):
            yield f"kube_pod_subnets: kubeadm refuses {subnet}, as it ignores node-cidr-mask-size. Use {flag}."
    for subnet in spec.service_subnets:
        width = 32 if family_of(subnet) == 4 else 128
        if width - _network(subnet).prefixlen not in _SERVICE_BITS:
            widest, narrowest = width - _SERVICE_BITS[-1], width - _SERVICE_BITS[0]
            yield f"kube_service_subnets: {subnet} is not between a /{widest} and a /{narrowest}."
