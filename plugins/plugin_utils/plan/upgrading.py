"""What an upgrade checks on all nodes before it touches the first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from datetime import date, timedelta
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.errors import KubeError
from ...module_utils.kubelet.flags import extra_flags
from ...module_utils.versions import dotted, parse_version
from .cluster import Cluster
from .resolve import Resolved


def is_due(node: Resolved) -> bool:
    return node.is_member and node.installed_version not in (None, node.spec.version)


def renews_certificates(node: Resolved) -> bool:
    """kubeadm renews them in any upgrade. It cannot renew a CA."""
    limit = str(date.today() + timedelta(days=node.spec.settings.certificate_renew_days))
    leaves = [
        end
        for path, end in node.enrolment.get("certificates", {}).items()
        if path.startswith(paths.PKI_DIR) and not path.endswith("ca.crt")
    ]
    return node.spec.control_plane and any(end < limit for end in leaves)


def problems(node: Resolved) -> Iterator[str]:
    wanted, installed, server = node.spec.version, node.installed_version, node.known.version
    if not node.is_member:
        yield "This host is not a node. Join it with the bootstrap playbook, or leave it out with --limit."
        return
    for what, present in (
        ("this node's", installed),
        ("the API server's", server if node.spec.control_plane else None),
    ):
        if present and wanted.series < present.series:
            yield f"kube_version: {wanted} is older than {what} {present}. A cluster cannot go back a minor version."
        elif present and wanted.minor > present.minor + 1:
            step = dotted((present.major, present.minor + 1))
            yield f"kube_version: {wanted} skips a minor version after {what} {present}. Upgrade to {step} first."
    for path, flags in node.enrolment.get("operator_flags", {}).items():
        try:
            extra_flags({flag: "" for flag in flags if flag.startswith("--")}, wanted)
        except KubeError as error:
            yield f"{path}: {error}"


def fleet_problems(nodes: Mapping[str, Mapping[str, Any]], cluster: Cluster) -> Iterator[str]:
    if not cluster.api_host:
        yield f"An upgrade needs a healthy control plane that it can reach. {cluster.obstacle or ''}"
        return
    targets = {parse_version(node["version"]) for node in nodes.values() if node["control_plane"]}
    if len(targets) > 1:
        yield f"kube_version must be the same on all control planes, and is {', '.join(sorted(map(str, targets)))}."
        return
    kubelets = {
        name: parse_version(found["version"]) for name, found in cluster.live["nodes"].items() if found["version"]
    }
    in_run = {node["name"] for node in nodes.values()}
    outside = [kubelets[name] for name in kubelets.keys() - in_run if cluster.live["nodes"][name]["control_plane"]]
    oldest_api = min([*targets, *outside], default=None)
    for host, node in nodes.items():
        if oldest_api and not node["control_plane"] and parse_version(node["version"]).series > oldest_api.series:
            yield f"{host}: kube_version: {node['version']} is newer than a control plane's {oldest_api}."
    for target in targets:
        if any(target.minor - version.minor > 1 for version in outside):
            yield f"A control plane outside this run would be two minor versions behind {target}. Upgrade it first."
        behind = [name for name, version in kubelets.items() if target.minor - version.minor > versions.KUBELET_SKEW]
        if behind:
            yield f"{', '.join(behind)} would be over {versions.KUBELET_SKEW} minor versions behind {target}."
