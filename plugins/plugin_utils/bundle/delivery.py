"""Copies the files of a bundle that a host lacks."""

from __future__ import annotations

import tempfile
from collections.abc import Callable, Iterator, Sequence
from typing import IO

from ansible import constants

from ...module_utils.binaries.chunks import ChunkedFile
from .manifest import Entry
from .reader import Reader

# Where a host has no SFTP, Ansible reads a file whole to send it. So none is larger than this.
PIECE = 64 << 20
_CHUNK = 1 << 20


def pieces(source: IO[bytes], scratch: str, size: int = PIECE) -> Iterator[str]:
    """Yield the path of a file with the next part of a stream. Each lasts until the next is asked for."""
    while True:
        with tempfile.NamedTemporaryFile(dir=scratch) as piece:
            while chunk := source.read(min(_CHUNK, size - piece.tell())):
                piece.write(chunk)
            if not piece.tell():
                return
            piece.flush()
            yield piece.name


def send(bundle: str, entries: Sequence[Entry], copy: Callable[[str, str], str]) -> dict[str, ChunkedFile]:
    """`copy` takes a file and a name for it, and returns its path on the host."""
    reader, sent = Reader(bundle), {}
    for number, entry in enumerate(entries):
        with reader.open(entry.path) as source:
            parts = enumerate(pieces(source, constants.DEFAULT_LOCAL_TMP))
            chunks = [copy(piece, f"{number}.{part}") for part, piece in parts]
        sent[entry.name] = ChunkedFile(path=entry.path, sha256=entry.sha256, chunks=chunks)
    return sent
