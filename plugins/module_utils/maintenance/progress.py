"""Where a Node stands in a round of maintenance. Its annotation is all that a later run has to resume from."""

from __future__ import annotations

import dataclasses
import json
from dataclasses import dataclass
from functools import partial
from typing import Literal

from ..clients.client import Client
from ..clients.kubeconfig import Credential
from ..cluster import cordon, describe
from ..errors import KubeError
from ..system.changes import Changes

FORMAT = 1
_TIMEOUT = 60


@dataclass(frozen=True)
class Progress:
    # When the round began, in seconds since the epoch.
    round: int
    # A digest of what the round was asked to do on this node.
    work: str
    state: Literal["due", "rebooting", "done"]
    # The id of the boot that the turn ends.
    boot: str | None = None


def parse(text: str | None) -> Progress | None:
    if not text:
        return None
    try:
        fields = json.loads(text)
        if fields.pop("format") == FORMAT and isinstance(fields["round"], int):
            return Progress(**fields)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise KubeError(
        f"The Node's annotation {describe.MAINTENANCE_ANNOTATION} is from a newer release, or was edited. "
        "Upgrade the collection, or remove the annotation."
    )


def write(client: Client, name: str, progress: Progress) -> None:
    text = json.dumps({"format": FORMAT, **dataclasses.asdict(progress)})
    patch = {"metadata": {"annotations": {describe.MAINTENANCE_ANNOTATION: text}}}
    describe.with_retries(lambda: client.merge_patch(f"/api/v1/nodes/{name}", patch), _TIMEOUT)


@dataclass(frozen=True)
class Notes:
    kubeconfig: Credential
    by_node: dict[str, Progress]


def note(asked: Notes, changes: Changes) -> None:
    client = Client.from_kubeconfig(asked.kubeconfig)
    for name, progress in asked.by_node.items():
        words = f"note that {name} {'has had' if progress.state == 'done' else 'awaits'} its turn"
        changes.do(words, partial(write, client, name, progress), is_consequence=True)


@dataclass(frozen=True)
class Absence:
    kubeconfig: Credential
    node_name: str


def leave(asked: Absence, changes: Changes) -> None:
    take = partial(cordon.take, Client.from_kubeconfig(asked.kubeconfig), asked.node_name, cordon.REPAIR)
    changes.do(f"keep {asked.node_name} cordoned", lambda: describe.with_retries(take, _TIMEOUT))
