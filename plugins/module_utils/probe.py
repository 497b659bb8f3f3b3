"""The steps that only look at a host."""

from __future__ import annotations

from . import paths
from .containerd import facts as containerd_facts
from .host import facts as host_facts
from .host import permissions
from .kubeadm import enrolment
from .kubeadm import facts as control_plane_facts
from .kubelet import facts as kubelet_facts
from .model.observed import Enrolment, HostFacts, Observed, Questions
from .system.changes import Changes
from .system.files import read_text
from .system.machine import default_node_name


def whole(asked: Questions, changes: Changes) -> Observed:
    """The one look at a host that a run plans from."""
    host: HostFacts = {
        **host_facts.gather(asked.host),
        **containerd_facts.gather(asked.containerd),
        "static_pods": control_plane_facts.gather(asked.control_plane),
        "kubelet_files": kubelet_facts.gather(),
        "permissions": permissions.gather() if asked.is_audit else {},
        "clock_offset": 0,
    }
    found = enrolment.observe(asked.node_name or default_node_name(), asked.endpoint, asked.join)
    return Observed(host, found, admin_kubeconfig(None, changes) if asked.wants_admin_kubeconfig else None)


def enrolment_only(asked: None, changes: Changes) -> Enrolment:
    return enrolment.observe(default_node_name(), None, None)


def admin_kubeconfig(asked: None, changes: Changes) -> str | None:
    return read_text(paths.ADMIN_KUBECONFIG)
