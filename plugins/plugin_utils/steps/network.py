"""The options of the steps that give a node its pod network and its virtual IP."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.transport import pack_files
from ..action import Action, Options
from ..render import vip


def options(action: Action, pod_cidrs: Sequence[str], routes_only: bool = False) -> Options:
    spec, settings = action.node.spec, action.settings
    return {
        "pod_cidrs": list(pod_cidrs),
        "masquerade": spec.pod_subnets if settings.cni_masquerade else [],
        "routes_only": routes_only,
        "timeout": settings.service_timeout,
    }


def vip_options(action: Action) -> Options:
    return {"files": pack_files(vip.files(action.node.spec)), "timeout": action.settings.service_timeout}
