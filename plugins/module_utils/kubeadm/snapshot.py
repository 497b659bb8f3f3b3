"""Takes a snapshot of a stacked etcd, in the format that `etcdutl snapshot restore` reads."""

from __future__ import annotations

import hashlib
import itertools
import os
from collections.abc import Iterable, Iterator

from .. import paths
from ..errors import KubeError
from ..system.changes import Changes
from ..system.files import replacing
from . import etcd

DIRECTORY = f"{paths.STATE_DIR}/etcd-snapshots"
_SUM = hashlib.sha256().digest_size


def take(name: str, changes: Changes) -> None:
    """An earlier snapshot is never replaced: it may be the only one from before a failed upgrade."""
    names = (f"{DIRECTORY}/{name}-{number}.db" for number in itertools.count(1))
    path = next(path for path in names if not os.path.exists(path))
    changes.do(f"save a snapshot of etcd as {path}", lambda: _save(path), path)


def _save(path: str) -> None:
    with replacing(path, 0o600, 0o700) as target:
        target.writelines(begin()[1])


def begin() -> tuple[int, Iterator[bytes]]:
    """Return the size of a new snapshot, and its pieces."""
    stream = etcd.local().snapshot()
    first, rest = next(stream, (b"", 0))
    return len(first) + rest + _SUM, verified(itertools.chain([first], (piece for piece, _ in stream)))


def verified(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A snapshot ends with the checksum of all before it. One that does not fails before its last piece."""
    digest, held = hashlib.sha256(), b""
    for piece in pieces:
        held += piece
        if passed := held[:-_SUM]:
            digest.update(passed)
            yield passed
        held = held[-_SUM:]
    if held != digest.digest():
        raise KubeError("The snapshot of etcd is incomplete or damaged: it does not end with its checksum.")
    yield held
