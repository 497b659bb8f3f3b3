"""The options of the trial pod, and of the check that the kubelet keeps room for its pods."""

from __future__ import annotations

import contextlib
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.rollout import room
from ..action import Action, Options
from ..plan import adoption, kubelet_places, kubelet_sources, pod_network


def _fields(action: Action, after: bool) -> dict[str, Any]:
    """A file that the kubelet cannot read is refused by the roles that would restart it."""
    node, stream = action.node, action.stream
    is_changed = after and not adoption.is_as_adopted(node, stream)
    with contextlib.suppress(KubeError):
        sources = (kubelet_sources.after if is_changed else kubelet_sources.before)(node, stream)
        return {name: given.value for name, given in sources.fields().items()}
    return {}


def options(action: Action, after: bool) -> Options:
    """What the kubelet gives a pod now, or after the run."""
    spec, settings, fields = action.node.spec, action.settings, _fields(action, after)
    skip = list(settings.trial_skip)
    if after and pod_network.leaves_bridge(action.node):
        # The next CNI may serve only pods that the API server knows.
        skip.append("address")
    return {
        "dns": fields.get("clusterDNS"),
        "domain": fields.get("clusterDomain") or spec.dns_domain or settings.dns_domain,
        "resolv_conf": fields.get("resolvConf", spec.resolv_conf),
        "handlers": sorted(settings.containerd_runtimes),
        "skip": skip,
    }


def room_options(action: Action) -> Options | None:
    """None if the room for pods stays as it is."""
    before, after = (
        {name: fields.get(name) for name in room.FIELDS} for fields in (_fields(action, False), _fields(action, True))
    )
    if before == after or not action.node.is_member:
        return None
    root = kubelet_places.root_directory(action.node, action.stream)
    return {"before": before, "after": after, "root_directory": root, "node_name": action.node.spec.name}


def room_waits_for_api(action: Action) -> bool:
    """Pods cannot be counted while the API is down. That must not hold up its repair, so a worker asks in its turn."""
    return action.cluster.is_down and not action.node.is_broken
