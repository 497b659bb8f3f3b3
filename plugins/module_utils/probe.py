"""The one look at a host that a run plans from."""

from __future__ import annotations

import socket
from typing import Any

from .host import facts
from .kubeadm import enrolment
from .system.changes import Changes
from .transport import unpack


def probe(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    host = None if params["enrolment_only"] else facts.gather(params["ports"], params["resolv_conf"])
    name = params["node_name"] or socket.gethostname().strip().lower()
    return {"host": host, "enrolment": enrolment.observe(name, params["endpoint"], unpack(params["join"]))}
