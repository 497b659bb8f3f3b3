"""The node's own record of what was installed and verified. No other state outlives a run."""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import json
import os
from collections.abc import Iterator
from typing import Any

from .. import paths
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from .files import read_text, write_text

FORMAT = 1
ENROLMENT = "enrolment"
# Of a control plane whose files were set aside, until it is a node again.
REBUILD = "rebuild"
# Of the member that a recovery has chosen, until its control plane works.
RECOVERING = "recovering"
# The endpoints that runs have moved the node to, and the names of those that it has left.
MOVED, FORMER = "moved-to", "former-endpoints"
_LOCK = "/run/baremetal-kube.lock"
_LOCK_WAIT = 600


def digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()


class State:
    """Named entries in one JSON file. A damaged one counts as empty, as a run can find out all of it again."""

    def __init__(self, directory: str = paths.STATE_DIR) -> None:
        self.directory = directory
        self._path = f"{directory}/state.json"
        self._damaged: str | None = None
        self._entries: dict[str, Any] = self._load()

    def _load(self) -> dict[str, Any]:
        text = read_text(self._path)
        if text is None:
            return {}
        try:
            document = json.loads(text)
            found = document["format"]
            entries = dict(document["entries"]) if found == FORMAT else {}
        except (ValueError, KeyError, TypeError):
            self._damaged = text
            return {}
        if found != FORMAT:
            raise KubeError(f"{self._path} has format {found}, from a newer release. Upgrade the collection.")
        return entries

    @property
    def is_empty(self) -> bool:
        return not self._entries

    def get(self, name: str) -> Any:
        return self._entries.get(name)

    def set(self, name: str, value: object) -> None:
        """Store an entry durably; None removes it."""
        if self._entries.get(name) != value:
            if self._damaged:
                write_text(f"{self._path}.damaged", self._damaged, 0o600)
            entries = {key: item for key, item in {**self._entries, name: value}.items() if item is not None}
            write_text(self._path, json.dumps({"format": FORMAT, "entries": entries}, indent=1) + "\n", 0o600)
            self._entries = entries


@contextlib.contextmanager
def exclusive(check_mode: bool) -> Iterator[State]:
    """Yield the state once no other module is changing this node.

    A module outlives a killed controller, so the next run may meet it. The kernel frees a dead one's lock.
    """
    if check_mode:
        yield State()
        return
    with locked(_LOCK, "another run to finish its step on this host"):
        yield State()


@contextlib.contextmanager
def locked(path: str, awaited: str) -> Iterator[None]:
    handle = os.open(path, os.O_CREAT | os.O_RDWR, 0o600)

    def take() -> None:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise NotYet(f"{path} is held") from None

    try:
        poll(take, awaited, Deadline(_LOCK_WAIT))
        yield
    finally:
        os.close(handle)
