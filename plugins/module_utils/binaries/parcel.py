"""Receives a file of a bundle, which the controller copied to this host in pieces."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from typing import IO, Any

from ..errors import KubeError
from .download import sha256_of

PARCELS = {"type": "dict"}


def receive(parcel: Mapping[str, Any], target: IO[bytes]) -> str:
    """Join the pieces in `target` and return its checksum.

    It is verified there, where the SSH user who owns the pieces can no longer change it.
    """
    try:
        for path in parcel["pieces"]:
            with open(path, "rb") as piece:
                shutil.copyfileobj(piece, target, 1 << 20)
            with contextlib.suppress(OSError):
                os.unlink(path)
        target.seek(0)
    except OSError as error:
        raise KubeError(f"Cannot store the bundle's {parcel['path']} on this host: {error.strerror}.") from error
    found = sha256_of(target)
    if found != parcel["sha256"]:
        raise KubeError(
            f"The bundle's {parcel['path']} arrived with checksum {found}, not {parcel['sha256']}. It was discarded."
        )
    target.seek(0)
    return found
