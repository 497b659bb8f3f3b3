"""Decides which Kubernetes version a node has, and which it should have."""

from __future__ import annotations

from ...module_utils.versions import Version, parse_version
from ..settings.variables import DEFAULT_VERSION, Settings
from .cluster import Enrolment, Known, is_member


def installed_version(enrolment: Enrolment) -> Version | None:
    """The version that a node was last enrolled or upgraded with."""
    found = (enrolment["record"] or {}).get("version") or enrolment.get("running", {}).get("kubelet")
    return parse_version(found) if found and is_member(enrolment) else None


def wanted_version(settings: Settings, enrolment: Enrolment, known: Known) -> tuple[Version, str]:
    if settings.version:
        return settings.version, "kube_version"
    if installed := installed_version(enrolment):
        return installed, "the node"
    return (known.version, "the API server") if known.version else (DEFAULT_VERSION, "the default")
