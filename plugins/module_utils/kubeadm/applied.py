"""Where an applied configuration is kept: in the cluster, and on the host."""

from __future__ import annotations

from ..api.client import Client
from ..cluster import describe
from ..system.changes import Changes
from ..system.state import ENROLMENT, State
from ..transport import unpack_files


def in_cluster(client: Client) -> str:
    """Return the text of the ClusterConfiguration that kubeadm last uploaded."""
    return str(client.get(describe.KUBEADM_CONFIG)["data"]["ClusterConfiguration"])


def note_on_host(files: str, state: State, changes: Changes, **fields: object) -> None:
    """Write the host's copy, then update its record. A run that is cut before the record applies again."""
    for file in unpack_files(files):
        changes.put(file)
    if not changes.check_mode:
        state.set(ENROLMENT, {**state.get(ENROLMENT), **fields})
