"""Hands a large file to the SSH user in pieces, since Ansible may read one whole to fetch it."""

from __future__ import annotations

import os
from dataclasses import dataclass

from ..system.changes import Changes


@dataclass(frozen=True)
class Piece:
    source: str
    offset: int
    size: int
    # In that user's temporary directory.
    target: str


def cut(asked: Piece, changes: Changes) -> int:
    """Return the size of the whole file."""
    owner = os.stat(os.path.dirname(asked.target))
    if os.path.lexists(asked.target):
        os.unlink(asked.target)
    with open(asked.source, "rb") as source, open(asked.target, "xb") as target:
        os.fchmod(target.fileno(), 0o600)
        os.fchown(target.fileno(), owner.st_uid, owner.st_gid)
        offset, end = asked.offset, asked.offset + asked.size
        while offset < end and (sent := os.sendfile(target.fileno(), source.fileno(), offset, end - offset)):
            offset += sent
        return os.fstat(source.fileno()).st_size
