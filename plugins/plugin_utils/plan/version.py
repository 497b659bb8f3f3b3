"""Decides which Kubernetes version a node has, and which it should have."""

from __future__ import annotations

from collections.abc import Mapping

from ...module_utils.errors import KubeError
from ...module_utils.kubeadm.manifests import version_of
from ...module_utils.model.observed import Enrolment
from ...module_utils.system.state import digest
from ...module_utils.versions import Version, parse_version, reported_version
from ..settings.variables import STAND_IN_VERSION, Settings
from .cluster import ClusterView, is_member

# As the source of a version.
UNNAMED = "nothing"


def installed_version(enrolment: Enrolment) -> Version | None:
    """The version that a node was last enrolled or upgraded with, unless its kubelet still runs an earlier one."""
    found = (enrolment["record"] or {}).get("version") or enrolment.get("running", {}).get("kubelet")
    if not found or not is_member(enrolment):
        return None
    reported = _version_in(live["version"] if (live := enrolment.get("node")) else None)
    return min(filter(None, [parse_version(found), reported]))


def _version_in(text: object) -> Version | None:
    try:
        return reported_version(str(text))
    except KubeError:
        return None


def of_control_plane(enrolment: Enrolment, manifests: Mapping[str, str], known: ClusterView) -> dict[str, Version]:
    """The versions in a control plane's manifests and in the cluster's settings, by where each was found.

    A manifest that is as a run verified it is left out, as a patch may give its image any tag.
    """
    verified = (enrolment["record"] or {}).get("manifests", {})
    # With no answer from the cluster, the configuration is the host's copy, which may be behind.
    stored = known.configuration.get("kubernetesVersion") if known.version else None
    found = {"the cluster's kubeadm-config": _version_in(stored)}
    for part, text in manifests.items():
        if part != "etcd" and verified.get(part) != digest(text):
            found[part] = version_of(text)
    return {where: version for where, version in found.items() if version}


def wanted_version(settings: Settings, enrolment: Enrolment, known: ClusterView) -> tuple[Version, str]:
    if settings.version:
        return settings.version, "kube_version"
    if installed := installed_version(enrolment):
        return installed, "the node"
    if known.version:
        return known.version, "the API server"
    # Of a host that only some roles have set up, or whose enrolment was interrupted.
    if begun := (enrolment["record"] or {}).get("version") or enrolment["installed"].get("kubeadm"):
        return parse_version(begun), "an earlier run"
    return STAND_IN_VERSION, UNNAMED
