"""The preflight of the operating system. Each check yields its problems."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterable, Iterator

from ...module_utils import paths
from ...module_utils.host import distribution
from ...module_utils.model.observed import HostQuestions
from ...module_utils.resources import balancer
from ..render import host as host_needs
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import Settings
from . import disks, firewall, kernel, leftovers, links, subnets
from .kubelet_preview import resolver_file
from .resolve import Resolved

_MIB = 1 << 20
_NAME_LABEL, _LONGEST_LABEL = "kubernetes.io/hostname", 63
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


def ports(node: Resolved) -> Iterator[str]:
    if not node.is_member and not node.enrolment["record"]:
        for port, program in node.host["listeners"].items():
            # An interrupted run may have started it.
            if port == str(balancer.PORT) and program.startswith("haproxy "):
                continue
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


SKIPPABLE = {"clock": clock, "ports": ports, "resources": resources, "routes": routes}


def swap(node: Resolved) -> Iterator[str]:
    if node.spec.settings.swap == "refuse" and node.host["swap"]:
        yield (
            f"kube_swap is refuse, and swap is on now or at boot: {', '.join(node.host['swap'])}. "
            "Turn it off, or set kube_swap to disable or allow."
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


def node_name(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    name = node.spec.name
    if len(name) > _LONGEST_LABEL and not node.is_member and _NAME_LABEL not in documents.labels:
        source = "kube_node_name" if node.spec.settings.node_name else "The host name"
        yield (
            f"{source}: {name} has {len(name)} characters. It becomes the value of the label {_NAME_LABEL}, which "
            f"may have {_LONGEST_LABEL}. Set kube_node_name to a shorter name."
        )


def questions(settings: Settings, control_plane: bool) -> HostQuestions:
    """What the probe needs to know before it looks at the operating system."""
    return {
        "ports": host_needs.listening_ports(settings, control_plane),
        "resolv_conf": resolver_file(settings, control_plane) or resolver_file(settings, first=False),
        "directories": disks.directories(settings, control_plane),
        "modules": host_needs.kernel_modules(settings),
        "sysctls": settings.host_sysctls,
        "firewall": settings.firewall == "open",
    }


def checks(node: Resolved, documents: KubeadmDocuments, roles: Collection[str]) -> Iterator[Iterable[str]]:
    """Yield the problems of each check that these roles call for."""
    spec, skipped = node.spec, node.spec.settings.preflight_skip
    yield basics(node)
    yield node_name(node, documents)
    yield subnets.overlaps(spec)
    yield disks.shared_roots(spec.settings)
    if "host" in roles:
        yield from (test(node) for name, test in SKIPPABLE.items() if name not in skipped)
        yield from (test(node) for test in (swap, kernel.modules, kernel.sysctls, firewall.problems))
        if "disk" not in skipped:
            yield disks.problems(node, documents)
    if "kubeadm" in roles:
        yield links.virtual_ip(node)
        if "leftovers" not in skipped:
            yield leftovers.problems(node)
    if "cni" in roles:
        yield from (test(node) for test in (cni_configs, links.mtu, links.neighbours))
