"""Tells when the cluster's API servers last broke their clients' watches. The API does not tell who watches again."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime

from ..clients.client import Client, Json, ignoring

# Each API server enters its address here when it starts. It leaves when it stops, or the others take it out.
MEMBERS = "/apis/discovery.k8s.io/v1/namespaces/default/endpointslices/kubernetes"
# Kubernetes' clients take up to 45 s to give up a silent connection, and the endpoint needs a moment to lead elsewhere.
FAILOVER = 60
# A client that was refused pauses for up to 60 s, learns that its watch cannot be resumed, and pauses as long again.
# The rest is for the server to start.
RETURN = 135
_STARTED = re.compile(r"(?m)^process_start_time_seconds (\S+)$")


@dataclass(frozen=True)
class Break:
    what: str
    # In seconds since 1970, by a control plane's clock.
    at: float
    # After these seconds, every client watches again.
    lasts: int


def breaks(client: Client) -> Iterator[Break]:
    """If the server that answers is old, clients have had one to turn to all along."""
    with ignoring(404):
        for started in _STARTED.findall(client.text("/metrics/slis")):
            yield Break("the API server started", float(started), RETURN)
    with ignoring(404):
        for write in client.get(MEMBERS)["metadata"].get("managedFields", []):
            if "time" in write:
                yield Break("an API server came or went", moment(write, "time"), FAILOVER)


def moment(fields: Json, name: str) -> float:
    return datetime.strptime(fields[name], "%Y-%m-%dT%H:%M:%S%z").timestamp()
