"""Cordons a Node for a run. A mark on the Node says whose cordon it is, so that no run lifts another's."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..clients.client import ApiError, Client, Json, Unreachable
from ..model.observed import NodeFacts
from ..poller import Deadline, NotYet, poll
from ..system.state import digest
from . import describe

# The mark of a new node on which no pod works.
UNTRIED = "trial"
# That of a node that is out of service.
REPAIR = "repair"


def mark_of(owner: str) -> str:
    """A run's name has its controller's host name, which the cluster need not learn."""
    return digest(owner)[:16]


def of_a_turn(mark: str | None) -> str | None:
    """Return a Node's mark if a turn has left it, and so the next one lifts it."""
    return None if mark in (UNTRIED, REPAIR) else mark


def is_out_of_service(node: NodeFacts) -> bool:
    return node["cordon"] == REPAIR and node["unschedulable"]


def take(client: Client, name: str, mark: str) -> None:
    _set(client, name, mark, lambda node: mark == REPAIR or is_free(node))


def is_free(node: Json) -> bool:
    """Whether a run may take it. The operator's cordon stays the operator's, as does that of a repair."""
    return not node["spec"].get("unschedulable") or describe.cordon_mark(node) not in (None, REPAIR)


def lift(client: Client, name: str, marks: Collection[str]) -> None:
    _set(client, name, None, lambda node: describe.cordon_mark(node) in marks)


def _set(client: Client, name: str, mark: str | None, applies: Callable[[Json], bool]) -> None:
    def write() -> None:
        try:
            node = describe.node(client, name)
            if node and applies(node):
                version = node["metadata"]["resourceVersion"]
                metadata = {"annotations": {describe.CORDON_ANNOTATION: mark}, "resourceVersion": version}
                spec = {"unschedulable": True if mark else None}
                client.merge_patch(f"/api/v1/nodes/{name}", {"metadata": metadata, "spec": spec})
        except (ApiError, Unreachable) as error:
            # Another client was first, or no answer came. Each try reads the Node anew, so a repeat is safe.
            if isinstance(error, ApiError) and error.status != 409:
                raise
            raise NotYet(str(error)) from None

    poll(write, f"the API server to {'cordon' if mark else 'uncordon'} {name}", Deadline(20), 0.05)
