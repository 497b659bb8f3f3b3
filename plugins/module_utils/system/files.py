"""The one writer: a file is replaced whole or not at all."""

from __future__ import annotations

import contextlib
import glob
import os
import tempfile
from collections.abc import Iterator
from typing import IO

from ..errors import KubeError
from .commands import attempt

# With a leading dot and this ending, neither kubelet, containerd nor systemd loads a leftover.
TEMPORARY_SUFFIX = ".baremetal-tmp"
HEADER = "# Managed by baremetal.kube.\n"
_SELINUX = "security.selinux"
_SELINUX_IS_ON = "/sys/fs/selinux/enforce"


def read_text(path: str) -> str | None:
    """Return a file's text exactly as stored, or None if there is no such file."""
    try:
        with open(path, encoding="utf-8", errors="surrogateescape", newline="") as stream:
            return stream.read()
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise KubeError(f"Cannot read {path}: {error.strerror}.") from error


def make_directory(path: str, mode: int = 0o755) -> None:
    """Create a directory and its missing parents with `mode`, whatever the umask."""
    if not os.path.isdir(path):
        make_directory(os.path.dirname(os.path.abspath(path)), mode)
        with contextlib.suppress(FileExistsError):
            os.mkdir(path, mode)
            os.chmod(path, mode)
            _label(path)


def sync_directory(path: str) -> None:
    handle = os.open(path, os.O_RDONLY)
    try:
        os.fsync(handle)
    finally:
        os.close(handle)


def _label(path: str) -> None:
    """Give something new the SELinux context that the policy has for its path, in place of its directory's."""
    if os.path.exists(_SELINUX_IS_ON):
        attempt(["restorecon", path])


@contextlib.contextmanager
def _temporary_beside(path: str, directory_mode: int) -> Iterator[str]:
    """Yield a temporary name in the directory of `path`, then rename it to `path`."""
    directory, name = os.path.split(os.path.abspath(path))
    try:
        make_directory(directory, directory_mode)
        for leftover in glob.glob(f"{glob.escape(f'{directory}/.{name}')}.????????{TEMPORARY_SUFFIX}"):
            os.unlink(leftover)
        handle, temporary = tempfile.mkstemp(prefix=f".{name}.", suffix=TEMPORARY_SUFFIX, dir=directory)
        os.close(handle)
        try:
            yield temporary
            os.replace(temporary, path)
        finally:
            with contextlib.suppress(FileNotFoundError):
                os.unlink(temporary)
        sync_directory(directory)
    except OSError as error:
        raise KubeError(f"Cannot write {path}: {error.strerror or error}. It is as it was.") from error


@contextlib.contextmanager
def replacing(path: str, mode: int, directory_mode: int = 0o755) -> Iterator[IO[bytes]]:
    """Yield a stream that becomes `path` if the block ends without an exception.

    The owner and SELinux context of the file it replaces are kept.
    """
    is_new = not os.path.exists(path)
    with _temporary_beside(path, directory_mode) as temporary, open(temporary, "wb") as stream:
        yield stream
        stream.flush()
        if not is_new:
            _inherit(path, stream.fileno())
        os.fchmod(stream.fileno(), mode)
        os.fsync(stream.fileno())
    if is_new:
        _label(path)


def _inherit(path: str, handle: int) -> None:
    old = os.stat(path)
    with contextlib.suppress(PermissionError):
        os.fchown(handle, old.st_uid, old.st_gid)
    with contextlib.suppress(OSError):
        os.setxattr(handle, _SELINUX, os.getxattr(path, _SELINUX))


def write_text(path: str, text: str, mode: int = 0o644, directory_mode: int = 0o755) -> None:
    """Replace a text file. A symbolic link is followed, not replaced."""
    with replacing(os.path.realpath(path), mode, directory_mode) as stream:
        stream.write(text.encode(errors="surrogateescape"))


def write_link(path: str, target: str) -> None:
    """Make `path` a symbolic link, with no moment at which it is missing."""
    with _temporary_beside(path, 0o755) as temporary:
        os.unlink(temporary)
        os.symlink(target, temporary)
