"""The text of a file that a user has saved. JSON and YAML readers take the bytes instead, and so UTF-16 too."""

from __future__ import annotations

import errno
import os
from collections.abc import Callable
from typing import TypeVar

from .errors import KubeError

T = TypeVar("T")

MAX_BYTES = 4 * 1024 * 1024


def decode(content: bytes) -> str:
    """The error quotes nothing of the file, which may be a key."""
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise KubeError(f"Line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def given(value: str) -> str:
    """Judge a variable's text as its file would be: the file lookup and the vault pass on any bytes."""
    return decode(value.encode(errors="surrogatepass"))


def content(path: str) -> bytes:
    """Return the bytes of a file, or raise OSError."""
    # Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
        found = stream.read(MAX_BYTES + 1) or b""
    if len(found) > MAX_BYTES:
        raise OSError(errno.EFBIG, f"it is larger than {MAX_BYTES >> 20} MiB")
    return found


def read(path: str, parse: Callable[[bytes], T]) -> T | None:
    """Return what `parse` makes of a file, or None if there is no such file."""
    try:
        return parse(content(path))
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise KubeError(f"Cannot read {path}: {error.strerror}.") from None
    except KubeError as error:
        raise KubeError(f"Cannot read {path}: {error}") from None
