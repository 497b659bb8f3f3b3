"""What the trial pod is given, and whether the kubelet will have less room for its pods."""

from __future__ import annotations

import contextlib
from typing import Any

from ...module_utils.cluster.room import FIELDS, Room
from ...module_utils.errors import KubeError
from ...module_utils.trial.checks import Setting
from ..render.kubeadm_documents import KubeadmDocuments
from . import adoption, kubelet_places, kubelet_sources, pod_network
from .resolve import Resolved


def _fields(node: Resolved, documents: KubeadmDocuments, after: bool) -> dict[str, Any]:
    """A file that the kubelet cannot read is refused by the roles that would restart it."""
    is_changed = after and not adoption.is_as_adopted(node, documents)
    with contextlib.suppress(KubeError):
        sources = (kubelet_sources.after if is_changed else kubelet_sources.before)(node, documents)
        return {name: given.value for name, given in sources.fields().items()}
    return {}


def setting(node: Resolved, documents: KubeadmDocuments, after: bool) -> Setting:
    """What the kubelet gives a pod now, or after the run."""
    spec, settings, fields = node.spec, node.spec.settings, _fields(node, documents, after)
    skip = list(settings.trial_skip)
    if after and pod_network.leaves_bridge(node):
        # The next CNI may serve only pods that the API server knows.
        skip.append("address")
    return Setting(
        dns=fields.get("clusterDNS"),
        domain=fields.get("clusterDomain") or spec.dns_domain or settings.dns_domain,
        resolv_conf=fields.get("resolvConf", spec.resolv_conf),
        handlers=sorted(settings.containerd_runtimes),
        skip=skip,
    )


def room(node: Resolved, documents: KubeadmDocuments) -> Room | None:
    """None if the room for pods stays as it is."""
    if not node.is_member:
        return None
    now, later = _fields(node, documents, after=False), _fields(node, documents, after=True)
    before, after = ({name: fields.get(name) for name in FIELDS} for fields in (now, later))
    if before == after:
        return None
    return Room(before, after, kubelet_places.root_directory(node, documents), node.spec.name)
