"""The options of the steps that converge the kubelet."""

from __future__ import annotations

from ...module_utils.kubeadm.enrolment import ISSUED
from ...module_utils.transport import pack_files
from ..action import Action, Options
from ..plan import kubelet_places, membership
from ..render import kubelet as kubelet_files


def options(action: Action) -> Options:
    node, stream = action.node, action.stream
    reason = None
    if membership.step(node) == ISSUED:
        reason = "it has new certificates"
    elif node.lost_its_node:
        # A kubelet registers only when it starts.
        reason = "its Node was deleted"
    elif edited := node.enrolment.get("edited_since_start"):
        reason = f"{', '.join(edited)} changed after it started"
    return {
        "files": pack_files(kubelet_files.files(stream)),
        "registration_files": pack_files(kubelet_files.registration_files(stream)),
        "enrolled": node.is_member or bool(reason),
        "restart_reason": reason,
        "root_directory": kubelet_places.root_directory(node, stream),
        "manager_policies": kubelet_files.manager_policies(kubelet_files.config(stream)),
        "will_drain": action.flow is not None,
        "timeout": action.settings.service_timeout,
    }
