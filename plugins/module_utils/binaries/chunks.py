"""Receives a file of a bundle, or a backup, which the controller copied to this host in chunks."""

from __future__ import annotations

import contextlib
import os
import shutil
from typing import IO, TypedDict

from ..errors import KubeError
from .download import sha256_of


class ChunkedFile(TypedDict):
    """`path` is its place in the bundle, and `chunks` are paths on this host."""

    path: str
    sha256: str
    chunks: list[str]


def receive(chunked: ChunkedFile, target: IO[bytes], whole: str = "bundle") -> str:
    """Join the chunks in `target` and return its checksum.

    It is verified there, where the SSH user who owns the chunks can no longer change it.
    """
    try:
        for path in chunked["chunks"]:
            with open(path, "rb") as chunk:
                shutil.copyfileobj(chunk, target, 1 << 20)
            with contextlib.suppress(OSError):
                os.unlink(path)
        target.seek(0)
    except OSError as error:
        raise KubeError(f"Cannot store the {whole}'s {chunked['path']} on this host: {error.strerror}.") from error
    found = sha256_of(target)
    if found != chunked["sha256"]:
        raise KubeError(
            f"The {whole}'s {chunked['path']} arrived with checksum {found}, not {chunked['sha256']}. It was discarded."
        )
    target.seek(0)
    return found
