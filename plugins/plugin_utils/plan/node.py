"""Plans one node: runs every check and renderer that its roles will need, before anything changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from ...module_utils import paths, versions
from .. import owner
from ..documents import toml_text
from ..findings import Findings
from ..render import containerd, kubelet
from ..render.stream import Stream
from . import adoption, cilium, host_checks, identity, membership, subnets, upgrading
from .resolve import Resolved


@dataclass(frozen=True)
class Run:
    """The run that a node is planned in."""

    roles: Collection[str]
    hosts: Collection[str]
    inventory_size: int
    flow: str | None = None


def containerd_config(node: Resolved, stream: Stream, files: dict[str, str], findings: Findings) -> dict[str, Any]:
    """`files` has the text of the host's config.toml and of its saved original, where they exist."""
    original = files.get(paths.CONTAINERD_ORIGINAL, files.get(paths.CONTAINERD_CONFIG, ""))
    return containerd.config(node.spec.settings, original, stream.sandbox_image, uses_systemd_cgroup(stream), findings)


def uses_systemd_cgroup(stream: Stream) -> bool:
    return kubelet.config(stream).get("cgroupDriver") == "systemd"


def check(node: Resolved, stream: Stream, run: Run, findings: Findings) -> None:
    for problems in _checks(node, stream, run):
        with findings.about():
            for problem in problems:
                findings.problem(problem)
    spec, settings = node.spec, node.spec.settings
    for variable, table, version in (
        ("kube_version", versions.KUBERNETES, spec.version),
        ("kube_containerd_version", versions.CONTAINERD, settings.containerd_version),
    ):
        if warning := versions.newer_than_table(table, version):
            findings.warn(f"{variable}: {warning}")
    if "host" in run.roles and (warning := host_checks.unknown_distribution(node)):
        findings.warn(warning)
    if "kubeadm" in run.roles and not node.is_member and "error" in node.enrolment and node.cluster.live:
        findings.warn(f"A new join token is used in place of the given one. {node.enrolment['error']}")
    if "cni" in run.roles and settings.cni == "external" and node.host["has_our_conflist"]:
        findings.warn(f"kube_cni is external, and {paths.CNI_CONFLIST} was left in place. Remove it once drained.")
    if "containerd" in run.roles and not any("kubelet" in problem for problem in findings.problems):
        with findings.about("containerd"):
            toml_text.dump(containerd_config(node, stream, node.containerd_files, findings))


def _checks(node: Resolved, stream: Stream, run: Run) -> Iterator[Iterable[str]]:
    spec, roles = node.spec, set(run.roles)
    yield host_checks.basics(node)
    yield subnets.overlaps(spec)
    if "host" in roles:
        skipped = spec.settings.preflight_skip
        yield from (test(node) for name, test in host_checks.SKIPPABLE.items() if name not in skipped)
        yield from (test(node) for test in (host_checks.swap, host_checks.sysctls, host_checks.firewall))
    if roles & {"binaries", "containerd", "kubelet", "kubeadm"}:
        yield host_checks.cgroups(node)
        adopts = adoption.is_foreign(node) and spec.settings.adopt and run.flow
        yield adoption.problems(node, stream) if adopts else membership.foreign_state(node)
        yield upgrading.problems(node) if run.flow == "upgrade" else membership.versions_fit(node)
        if not run.flow:
            yield _unguarded(node)
    if node.is_member and roles - {"host"}:
        yield membership.member_problems(node, stream)
    if "kubeadm" in roles:
        if not node.is_member:
            yield membership.newcomer_problems(node, stream, node.cluster.api_host in run.hosts)
        if spec.issued:
            yield identity.problems(node)
        if spec.control_plane:
            yield _control_plane(node, stream, run)
    if "cni" in roles:
        yield host_checks.cni_configs(node)
    if spec.settings.cni == "cilium":
        yield cilium.problems_of(spec)


def _unguarded(node: Resolved) -> Iterator[str]:
    """A role on its own neither waits for the lock nor disarms the timer, which would undo its work."""
    guard = node.enrolment["guard"]
    if guard and not guard["restored"]:
        state = "was cut" if owner.is_dead(guard["owner"]) else "is under way"
        yield f"A change by the run {guard['owner']} {state} on this node. Let the bootstrap playbook finish it."


def _control_plane(node: Resolved, stream: Stream, run: Run) -> Iterator[str]:
    spec, vip = node.spec, node.spec.settings.api_vip
    if not node.is_member:
        yield from subnets.size_problems(spec, stream.cluster, run.inventory_size)
    if spec.settings.proxy_mode == "nftables" and not spec.row.has_nftables_proxy:
        yield f"kube_proxy_mode: the kube-proxy of {spec.version} has no stable nftables mode. Use iptables."
    if vip and (vip in spec.ips or not any(ip_address(vip) in ip_network(net) for net in spec.networks)):
        yield f"kube_api_vip: {vip} is not a free address in this host's {' or '.join(spec.networks)}."
