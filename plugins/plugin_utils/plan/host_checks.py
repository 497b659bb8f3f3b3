"""The preflight of the operating system. Each check yields its problems."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from ipaddress import ip_address, ip_network
from typing import Any

from ...module_utils import paths
from ...module_utils.host import distribution, kernel
from ..render import host as host_needs
from ..render.stream import Stream
from ..settings.variables import Settings
from . import subnets
from .kubelet_preview import resolver_file
from .resolve import Resolved

_MIB = 1 << 20
# What a first install takes, rounded up. The state directory holds the downloads for a moment.
_SPACE = {paths.BIN_DIR: 400, paths.CNI_BIN_DIR: 100, paths.STATE_DIR: 400, "/var/lib/containerd": 1024}
_SPACE_TO_WORK = 1
_CLOCK_LIMIT = 30
# kubeadm's minimum for a control plane.
_LEAST_CPUS, _LEAST_MEMORY = 2, 1700 * _MIB


def basics(node: Resolved) -> Iterator[str]:
    if not node.host["root"]:
        yield "The collection needs root. Set `become: true`, or connect as root."
    if not node.host["systemd"]:
        yield "This host does not run systemd, which the collection needs."


def unknown_distribution(node: Resolved) -> str | None:
    """Return a warning. Such a host is not refused, since little depends on the distribution."""
    found = node.host["distribution"]
    if found["supported"] or node.spec.settings.os_family:
        return None
    guess = f"It is treated as {found['family']}" if found["family"] else "Packages come from apt or dnf, if it has one"
    return (
        f"This host runs {found['name']}, and the collection is written for {distribution.SUPPORTED}. {guess}. "
        f"To choose, and to end this warning, set kube_os_family to {' or '.join(distribution.FAMILIES)}."
    )


def disk(node: Resolved) -> Iterator[str]:
    disks, is_new = node.host["disks"], not node.is_member and not node.host["binaries"]
    needed: Counter[int] = Counter()
    for path, found in disks.items():
        needed[found["device"]] += _SPACE.get(path, _SPACE_TO_WORK) if is_new else _SPACE_TO_WORK
    for device, need in needed.items():
        shared = [path for path, found in disks.items() if found["device"] == device]
        free = disks[shared[0]]["free"] // _MIB
        if free < need:
            yield f"The disk of {', '.join(shared)} has {free} MiB free and needs {need} MiB. Free some space."


def ports(node: Resolved) -> Iterator[str]:
    if not node.is_member and not node.enrolment["record"]:
        for port, program in node.host["listeners"].items():
            yield f"Port {port} is in use by {program}, and Kubernetes needs it. Stop that program."


def clock(node: Resolved) -> Iterator[str]:
    offset = node.host["clock_offset"]
    if abs(offset) > _CLOCK_LIMIT:
        side = "ahead of" if offset > 0 else "behind"
        yield f"The clock is {abs(offset):.0f} s {side} the controller's, so certificates may fail. Set up NTP."


def resources(node: Resolved) -> Iterator[str]:
    cpus, memory = node.host["cpus"], node.host["memory"]
    if node.spec.control_plane and not node.is_member and (cpus < _LEAST_CPUS or memory < _LEAST_MEMORY):
        yield (
            f"A control plane needs {_LEAST_CPUS} CPUs and {_LEAST_MEMORY // _MIB} MiB of memory, and this host "
            f"has {cpus} and {memory // _MIB} MiB."
        )


def routes(node: Resolved) -> Iterator[str]:
    if not node.is_member:
        yield from subnets.route_conflicts(node.spec, node.host["routes"])


SKIPPABLE = {"clock": clock, "disk": disk, "ports": ports, "resources": resources, "routes": routes}


def swap(node: Resolved) -> Iterator[str]:
    if node.spec.settings.swap == "refuse" and node.host["swap"]:
        yield (
            f"kube_swap is refuse, and swap is on now or at boot: {', '.join(node.host['swap'])}. "
            "Turn it off, or set kube_swap to disable or allow."
        )


def sysctls(node: Resolved) -> Iterator[str]:
    yield from kernel.overridden(host_needs.sysctls(node.spec), node.host["later_sysctls"])


def firewall(node: Resolved) -> Iterator[str]:
    """firewalld and ufw get their openings. Rules written by hand are not ours to edit."""
    if node.spec.settings.firewall == "ignore" or node.host["firewall"]:
        return
    needs = host_needs.firewall(node.spec)
    remedy = {
        "input": f"Allow {', '.join(needs['ports'])}",
        "forward": f"Allow {', '.join(needs['trusted'])} through",
    }
    for chain in node.host["dropping_chains"]:
        if chain["hook"] == "input" or node.spec.settings.cni == "bridge":
            yield (
                f"The {chain['name']} drops by default, and only firewalld and ufw can be opened for you. "
                f"{remedy[chain['hook']]}, then set kube_firewall: ignore."
            )


def cni_configs(node: Resolved) -> Iterator[str]:
    settings = node.spec.settings
    if settings.cni == "bridge" and not node.spec.allocates_pod_cidrs:
        yield "kube_cni: bridge needs pod CIDRs, and this cluster was made with no podSubnet. Set kube_cni: external."
    if settings.cni == "bridge" and not settings.cni_move_conflicts:
        for path in node.host["cni_before_ours"][:1]:
            yield (
                f"{path} sorts before {os.path.basename(paths.CNI_CONFLIST)}, so pods would use its network. "
                "Remove it, set kube_cni_move_conflicts: true, or set kube_cni: external."
            )


def virtual_ip(node: Resolved) -> Iterator[str]:
    spec, vip = node.spec, node.spec.settings.api_vip
    if vip and (vip in spec.ips or not any(ip_address(vip) in ip_network(net) for net in spec.networks)):
        yield f"kube_api_vip: {vip} is not a free address in this host's {' or '.join(spec.networks)}."


def questions(settings: Settings, control_plane: bool) -> dict[str, Any]:
    """What the probe needs to know before it looks at the operating system."""
    return {
        "ports": host_needs.listening_ports(settings, control_plane),
        "resolv_conf": resolver_file(settings, control_plane) or resolver_file(settings, first=False),
    }


def checks(node: Resolved, stream: Stream, roles: Collection[str]) -> Iterator[Iterable[str]]:
    """Yield the problems of each check that these roles call for."""
    spec = node.spec
    yield basics(node)
    yield subnets.overlaps(spec)
    if "host" in roles:
        skipped = spec.settings.preflight_skip
        yield from (test(node) for name, test in SKIPPABLE.items() if name not in skipped)
        yield from (test(node) for test in (swap, sysctls, firewall))
    if "kubeadm" in roles and spec.control_plane:
        yield virtual_ip(node)
    if "cni" in roles:
        yield cni_configs(node)
