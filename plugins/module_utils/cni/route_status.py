"""What the unit that keeps the routes tells runs and audits."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field

from ..poller import NotYet
from ..system.files import read_text, write_text
from .routes import Peer

SERVICE = "baremetal-kube-routes"
# systemd removes the directory when the unit stops.
PATH = f"/run/{SERVICE}/status.json"


@dataclass(frozen=True)
class Status:
    # Why it does not follow the cluster now, if it does not.
    error: str | None = None
    peers: list[Peer] = field(default_factory=list)
    # The CIDRs whose routes the kernel refuses.
    missing: list[str] = field(default_factory=list)

    def gaps(self) -> Iterator[str]:
        """A node that is not Ready has no pods to reach, and would be a finding on every other."""
        missing = set(self.missing)
        for peer in (peer for peer in self.peers if peer.ready):
            if not peer.via:
                yield f"No route to {peer.cidr}: its node {peer.node} has no InternalIP of that family."
            elif peer.cidr in missing:
                yield f"No route to {peer.cidr}: this host has no link to its node {peer.node} ({peer.via})."


def save(status: Status) -> None:
    write_text(PATH, json.dumps(asdict(status)))


def load() -> Status | None:
    found = json.loads(read_text(PATH) or "null")
    return found and Status(**{**found, "peers": [Peer(**peer) for peer in found["peers"]]})


def require_following() -> Status:
    status = load()
    if not status or status.error:
        raise NotYet(f"{SERVICE} does not follow the cluster: {status.error if status else 'it does not run'}")
    return status
