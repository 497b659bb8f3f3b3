"""The one look at a host that a run plans from. It is sealed, as the files that it reads may hold secrets."""

from __future__ import annotations

from typing import Any

from .containerd import facts as containerd_facts
from .host import facts as host_facts
from .kubeadm import enrolment
from .kubeadm import facts as control_plane_facts
from .kubelet import facts as kubelet_facts
from .system.changes import Changes
from .system.machine import default_node_name
from .transport import seal, unpack

_GATHERERS = {
    "host": host_facts,
    "containerd": containerd_facts,
    "control_plane": control_plane_facts,
    "kubelet": kubelet_facts,
}


def probe(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """`questions` has what each gatherer needs to know. One that is asked nothing does not look."""
    host: dict[str, Any] = {}
    for subject, asked in unpack(params["questions"]).items():
        host |= _GATHERERS[subject].gather(asked)
    name = params["node_name"] or default_node_name()
    found = enrolment.observe(name, params["endpoint"], unpack(params["join"]))
    return {"sealed": seal({"host": host, "enrolment": found}, params["key"])}
