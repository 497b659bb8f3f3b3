"""Plans one node: runs every check and renderer that its roles will need, before anything changes."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from ipaddress import ip_address, ip_network
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.system.http import host_port
from ...module_utils.system.state import digest
from ..bundle import needs
from ..documents import toml_text
from ..findings import Findings
from ..render import containerd, kubelet
from ..render.host import holds_vip
from ..render.stream import Stream
from . import host_checks, identity, membership, subnets
from .resolve import Resolved, given_endpoint

# The running kubelet masks this in its report.
_UNVERIFIABLE = ("staticPodURLHeader",)


@dataclass(frozen=True)
class Run:
    """The run that a node is planned in."""

    roles: Collection[str]
    hosts: Collection[str]
    inventory_size: int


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
    if "kubeadm" in run.roles and not node.is_member and "error" in node.enrolment and node.cluster.live:
        findings.warn(f"A new join token is used in place of the given one. {node.enrolment['error']}")
    if "cni" in run.roles and settings.cni == "external" and node.host["has_our_conflist"]:
        findings.warn(f"kube_cni is external, and {paths.CNI_CONFLIST} was left in place. Remove it once drained.")
    if "containerd" in run.roles and not any("kubelet" in problem for problem in findings.problems):
        files = {path: file["text"] for path, file in node.host["containerd_files"].items() if file}
        with findings.about("containerd"):
            toml_text.dump(containerd_config(node, stream, files, findings))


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
        yield membership.foreign_state(node)
        yield membership.versions_fit(node)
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


def _control_plane(node: Resolved, stream: Stream, run: Run) -> Iterator[str]:
    spec, vip = node.spec, node.spec.settings.api_vip
    if not node.is_member:
        yield from subnets.size_problems(spec, stream.cluster, run.inventory_size)
    if spec.settings.proxy_mode == "nftables" and not spec.row.has_nftables_proxy:
        yield f"kube_proxy_mode: the kube-proxy of {spec.version} has no stable nftables mode. Use iptables."
    if vip and (vip in spec.ips or not any(ip_address(vip) in ip_network(net) for net in spec.networks)):
        yield f"kube_api_vip: {vip} is not a free address in this host's {' or '.join(spec.networks)}."


def _bundle_needs(node: Resolved, stream: Stream) -> dict[str, Any]:
    files = {path: file["text"] for path, file in node.host["containerd_files"].items() if file}
    return vars(needs.of(stream, containerd_config(node, stream, files, Findings()), node.known.configuration))


def _serving(node: Resolved, config: dict[str, Any]) -> dict[str, Any] | None:
    """What this kubelet may ask the cluster to sign, and whether it is about to."""
    spec = node.spec
    if not spec.settings.kubelet_serving_csr or not config.get("serverTLSBootstrap"):
        return None
    awaits = not {f"IP:{ip}" for ip in spec.ips} <= set(node.enrolment.get("serving_names", ()))
    return {"names": spec.serving_names, "awaits": awaits}


def summary(node: Resolved, stream: Stream) -> dict[str, Any]:
    """What the roles' tasks and the checks across hosts read. It holds no secret."""
    spec, settings = node.spec, node.spec.settings
    config = kubelet.config(stream)
    return {
        "name": spec.name,
        "ips": spec.ips,
        "interface": spec.interface,
        "version": str(spec.version),
        "resolv_conf": spec.resolv_conf,
        "sources": node.sources,
        "machine_id": node.host["machine_id"],
        "control_plane": spec.control_plane,
        "is_member": node.is_member,
        "step": membership.step(node),
        "has_token": bool(node.enrolment.get("token_works")),
        "reconfigure": membership.needs_reconfiguring(node, stream),
        "holds_vip": holds_vip(spec),
        "endpoint_given": given_endpoint(settings) is not None,
        "own_endpoint": host_port(spec.ips[0], settings.api_port),
        "endpoint": spec.endpoint,
        "shared": {
            "kube_pod_subnets": spec.pod_subnets,
            "kube_service_subnets": spec.service_subnets,
            "kube_cni": settings.cni,
        },
        "control_plane_settings": digest(stream.parts)[:16] if spec.control_plane else None,
        "labels": stream.labels,
        "kubelet_labels": kubelet.kubelet_labels(stream),
        "taints": [taint.as_api() for taint in stream.taints],
        "runtime_handlers": sorted(settings.containerd_runtimes),
        "serving": _serving(node, config),
        "config": {key: value for key, value in config.items() if key not in _UNVERIFIABLE},
        "envfile": {
            "path": paths.KUBELET_ENV_FILE,
            "variable": paths.KUBELET_ENV_VARIABLE,
            "cloud_provider": settings.cloud_provider or "",
            "extra_args": kubelet.extra_args(stream),
        },
        "cni": {
            "mode": settings.cni,
            "mtu": settings.cni_mtu,
            "multicall_binary": settings.cni_multicall_binary,
            "on_shadow": "move" if settings.cni_move_conflicts else "fail",
            "masquerade": spec.pod_subnets if settings.cni_masquerade else [],
            "timeout": settings.ready_timeout,
        },
        "bundle": _bundle_needs(node, stream) if settings.bundle_path else None,
        "fetch_kubeconfig": settings.admin_kubeconfig_path is not None,
    }
