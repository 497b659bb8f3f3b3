"""Reads a bundle, a directory or a tar file, without unpacking it."""

from __future__ import annotations

import contextlib
import functools
import os
import tarfile
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from ...module_utils.binaries.download import sha256_of
from ...module_utils.errors import KubeError
from . import manifest
from .manifest import Entry, Manifest

_MANIFEST_LIMIT = 16 << 20
_THREADS = 4


def is_archive(path: str) -> bool:
    return path.endswith(".tar") and not os.path.isdir(path)


class Reader:
    def __init__(self, path: str) -> None:
        self.path = path

    def manifest(self) -> Manifest:
        if not os.path.exists(self.path):
            raise KubeError("It does not exist on the controller. Build it with the playbook baremetal.kube.bundle.")
        if not os.path.isdir(self.path) and not is_archive(self.path):
            raise KubeError("It is neither a directory nor a file that ends in .tar.")
        with self.open(manifest.NAME) as stream:
            return manifest.parse(stream.read(_MANIFEST_LIMIT))

    @contextlib.contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        try:
            if is_archive(self.path):
                with tarfile.open(self.path, "r:") as archive:
                    stream = archive.extractfile(self._members[name]) if name in self._members else None
                    if not stream:
                        raise KubeError(f"{name} is missing.")
                    yield stream
            elif os.path.isfile(path := os.path.join(self.path, name)):
                with open(path, "rb") as stream:
                    yield stream
            else:
                raise KubeError(f"{name} is missing.")
        except tarfile.TarError as error:
            raise KubeError(f"{name} cannot be read from the archive: {error}.") from None
        except OSError as error:
            raise KubeError(f"{name} cannot be read or copied: {error.strerror or error}.") from None

    def damage(self, entries: Sequence[Entry]) -> dict[str, str]:
        """Hash the files, and say by path what is wrong with each one that is not as the manifest has it."""
        with ThreadPoolExecutor(_THREADS) as pool:
            return {entry.path: fault for entry, fault in zip(entries, pool.map(self._fault, entries)) if fault}

    def _fault(self, entry: Entry) -> str | None:
        try:
            with self.open(entry.path) as stream:
                found, size = sha256_of(stream), stream.tell()
        except KubeError as error:
            return str(error)
        if size != entry.size:
            return f"{entry.path} is altered: it has {size} bytes, not {entry.size}."
        return None if found == entry.sha256 else f"{entry.path} is altered: its checksum is not the manifest's."

    @functools.cached_property
    def _members(self) -> dict[str, tarfile.TarInfo]:
        found = {}
        # Of an archive that was cut short, what is there still counts, so that the rest can be named.
        with tarfile.open(self.path, "r:") as archive, contextlib.suppress(tarfile.ReadError):
            for member in archive:
                if member.isfile():
                    found[os.path.normpath(member.name)] = member
        return found
