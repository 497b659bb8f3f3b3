"""The steps by which a cluster's Secrets come to be under another key, or under none."""

from __future__ import annotations

import functools
import os
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from . import paths
from .backup import store
from .clients.client import ApiError, Client, Json
from .cluster import describe
from .errors import KubeError
from .kubeadm import applied, manifests, replacement, ring
from .kubeadm.ring import PLAIN, Key
from .kubelet.health import require_alive
from .system.changes import Changes
from .system.files import write_text
from .system.state import ENROLMENT, State, exclusive

_SERVER = "kube-apiserver"
_METADATA = "application/json;as=PartialObjectMetadata{};g=meta.k8s.io;v=v1"
_PAGE, _THREADS = 200, 8


@dataclass(frozen=True)
class Move:
    """From one ring to another, by the names of their keys. `key` is the one that the host may lack."""

    before: list[str]
    after: list[str]
    key: Key
    timeout: int


def obtain(name: str | None, changes: Changes) -> Key:
    """Return a key of this host's ring, or without a name a new one."""
    found = [key for key in [Key(PLAIN), *(ring.load() or ())] if key.name == name] if name else [ring.new_key()]
    if not found:
        raise _overtaken()
    return found[0]


def _overtaken() -> KubeError:
    return KubeError(
        "This host's encryption keys are not those that the run planned from. Let any other run end, and run again."
    )


def move(asked: Move, changes: Changes) -> None:
    """End when the API server works with the new ring."""
    with exclusive(check_mode=False) as state:
        present = {key.name: key for key in ring.load() or ()}
        if list(present) not in (asked.before, asked.after):
            raise _overtaken()
        if manifests.flag(manifests.live().get(_SERVER, ""), "encryption-provider-config") != paths.ENCRYPTION_CONFIG:
            raise KubeError(f"This host's API server is not told to read {paths.ENCRYPTION_CONFIG}. Run bootstrap.")
        require_alive()
        # A backup reads the keys first, and then the data.
        with store.alone():
            write_text(ring.PENDING, "")
            ring.save([present.get(name, asked.key) for name in asked.after])
        replacement.restart(_SERVER, state.get(ENROLMENT), asked.timeout)
        os.unlink(ring.PENDING)


def rewrite(timeout: int, changes: Changes) -> None:
    """An API server stores an object anew, even after an empty patch, if it was not under the first key."""
    client, writer = (applied.own_server(State().get(ENROLMENT), accept=_METADATA.format(end)) for end in ("List", ""))
    describe.with_retries(lambda: client.get("/api/v1/secrets", {"limit": 1}), timeout)
    found = [
        item["metadata"]
        for page in describe.pages(client, "/api/v1/secrets", {"limit": _PAGE})
        for item in page["items"] or ()
    ]
    with ThreadPoolExecutor(_THREADS) as pool:
        errors = list(filter(None, pool.map(functools.partial(_rewrite, writer), found)))
    if errors:
        raise KubeError(
            f"{len(errors)} of {len(found)} Secrets were not written anew, so the earlier keys stay. {errors[0]}"
        )


def _rewrite(client: Client, secret: Json) -> str | None:
    path = f"/api/v1/namespaces/{secret['namespace']}/secrets/{secret['name']}"
    try:
        client.merge_patch(path, {}, timeout=30)
    except KubeError as error:
        # Admission answers 404 too, for a Secret whose namespace is gone.
        is_gone = isinstance(error, ApiError) and error.status == 404 and client.find(path) is None
        return None if is_gone else str(error)
    return None
