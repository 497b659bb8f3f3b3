"""Writes a bundle so that, at any moment, its path holds the old bundle, the new one, or no manifest."""

from __future__ import annotations

import contextlib
import fcntl
import io
import os
import re
import shutil
import tarfile
import tempfile
from collections.abc import Iterator
from typing import IO

from ...module_utils.errors import KubeError
from ...module_utils.system.files import TEMPORARY_SUFFIX, make_directory, replacing, write_text
from . import manifest
from .manifest import Manifest
from .reader import Reader, is_archive

# While a directory has this one in it, it is a bundle in the making.
_STAGING = f".staging{TEMPORARY_SUFFIX}"


def present(path: str) -> Manifest | None:
    """Return the manifest of the bundle at a path, or None if the path is free. Anything else is refused."""
    if not os.path.lexists(path):
        return None
    if os.path.isdir(path):
        names = set(os.listdir(path)) - {"lost+found"}
        if manifest.NAME not in names and (not names or _STAGING in names):
            return None
    try:
        return Reader(path).manifest()
    except KubeError as error:
        raise KubeError(
            f"kube_bundle_path: {path} is not a bundle that this release can update, and was left as it is. "
            f"{error} Choose another path, or remove this one."
        ) from None


def add_member(archive: tarfile.TarFile, name: str, size: int, content: IO[bytes]) -> None:
    """Without a time or an owner, so that the same content makes the same archive."""
    member = tarfile.TarInfo(name)
    member.size = size
    archive.addfile(member, content)


class Writer:
    """Collects new files beside the bundle. Their names hold their checksums, so none replaces an old one."""

    def __init__(self, path: str, staging: str) -> None:
        self.staging = staging
        self._path = path
        self._staged: dict[str, str] = {}

    def new_file(self) -> IO[bytes]:
        return tempfile.NamedTemporaryFile(dir=self.staging, delete=False)

    def keep(self, file: IO[bytes], folder: str, label: str, sha256: str) -> str:
        """Take a file from `new_file` into the bundle, and return its path there."""
        file.flush()
        os.fchmod(file.fileno(), 0o644)
        os.fsync(file.fileno())
        path = f"{folder}/{sha256[:12]}-{re.sub(r'[^A-Za-z0-9.+-]', '_', label)[-160:]}"
        self._staged[path] = file.name
        return path

    def open(self, path: str) -> contextlib.AbstractContextManager[IO[bytes]]:
        """Open a file of the new bundle, be it new or kept from the old one."""
        return open(self._staged[path], "rb") if path in self._staged else Reader(self._path).open(path)

    def commit(self, new: Manifest, old: Manifest) -> None:
        if is_archive(self._path):
            self._commit_archive(new)
        else:
            self._commit_directory(new, old)

    def _commit_archive(self, new: Manifest) -> None:
        text = new.text().encode()
        with replacing(self._path, 0o644) as stream, tarfile.open(fileobj=stream, mode="w") as archive:
            add_member(archive, manifest.NAME, len(text), io.BytesIO(text))
            for entry in new.entries:
                with self.open(entry.path) as content:
                    add_member(archive, entry.path, entry.size, content)

    def _commit_directory(self, new: Manifest, old: Manifest) -> None:
        for path, staged in self._staged.items():
            make_directory(os.path.dirname(target := os.path.join(self._path, path)))
            os.replace(staged, target)
        write_text(os.path.join(self._path, manifest.NAME), new.text())
        for path in {entry.path for entry in old.entries} - {entry.path for entry in new.entries}:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(os.path.join(self._path, path))


@contextlib.contextmanager
def writing(path: str) -> Iterator[Writer]:
    """Yield the only writer of a path. What a killed one left behind goes when this one ends."""
    folder, name = os.path.split(path)
    staging = os.path.join(folder, f".{name}{_STAGING}") if is_archive(path) else os.path.join(path, _STAGING)
    is_new = not os.path.exists(path)
    make_directory(staging)
    handle = os.open(staging, os.O_RDONLY)
    try:
        try:
            fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise KubeError(f"kube_bundle_path: Another run is building {path}. Wait for it to end.") from None
        try:
            yield Writer(path, staging)
        finally:
            if not _is_half_filled(path):
                shutil.rmtree(staging, ignore_errors=True)
            if is_new:
                with contextlib.suppress(OSError):
                    os.rmdir(path)
    finally:
        os.close(handle)


def _is_half_filled(path: str) -> bool:
    """Such a directory keeps its staging directory, by which the next run knows it."""
    return os.path.isdir(f"{path}/programs") and not os.path.exists(f"{path}/{manifest.NAME}")
