"""Takes a snapshot of a stacked etcd, in the format that `etcdutl snapshot restore` reads."""

from __future__ import annotations

import hashlib
import itertools
import os

from .. import paths
from ..errors import KubeError
from ..system.changes import Changes
from ..system.files import replacing
from . import etcd

DIRECTORY = f"{paths.STATE_DIR}/etcd-snapshots"


def take(name: str, changes: Changes) -> None:
    """An earlier snapshot is never replaced: it may be the only one from before a failed upgrade."""
    names = (f"{DIRECTORY}/{name}-{number}.db" for number in itertools.count(1))
    path = next(path for path in names if not os.path.exists(path))
    changes.do(f"save a snapshot of etcd as {path}", lambda: _save(path), path)


def _save(path: str) -> None:
    digest, last = hashlib.sha256(), b""
    with replacing(path, 0o600, 0o700) as target:
        for piece in etcd.local().snapshot():
            digest.update(last)
            last = piece
            target.write(piece)
        # etcd ends the stream with the checksum of all before it.
        if last != digest.digest():
            raise KubeError("The snapshot of etcd is incomplete, and was discarded.")
