"""The settings that are the cluster's and not a host's, and so must be the same on all nodes."""

from __future__ import annotations

from typing import Any

from ..spec import NodeSpec


def values(spec: NodeSpec) -> dict[str, Any]:
    """By variable. Tasks see these, so none may be a secret."""
    return {
        "kube_pod_subnets": spec.pod_subnets,
        "kube_service_subnets": spec.service_subnets,
        "kube_cni": spec.settings.cni,
    }
