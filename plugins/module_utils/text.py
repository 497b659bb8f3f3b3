"""The text of a file that a user has saved, with any common editor or shell."""

from __future__ import annotations

import codecs
import os

from .errors import KubeError

MAX_BYTES = 4 * 1024 * 1024


def decode(content: bytes) -> str:
    """Read UTF-8, or UTF-16 by its byte order mark. The error is a clause that quotes nothing of the file."""
    if len(content) > MAX_BYTES:
        raise KubeError(f"it is larger than {MAX_BYTES >> 20} MiB.")
    is_wide = content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    try:
        return content.decode("utf-16" if is_wide else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise KubeError(f"line {line} is not UTF-8 text. Save the file as UTF-8.") from None


def head(path: str) -> bytes:
    """Return a file's content, or enough of it for `decode` to refuse."""
    # Without O_NONBLOCK, opening a named pipe would wait for a writer for ever.
    with open(path, "rb", opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
        return stream.read(MAX_BYTES + 1) or b""


def unmarked(text: str) -> str:
    """Undo the byte order mark of text that was taken for UTF-8, as the file lookup and the vault take all."""
    if not text.startswith(("\udcff\udcfe", "\udcfe\udcff")):
        return text.removeprefix("\ufeff")
    try:
        content = text.encode(errors="surrogateescape")
        # The lookup strips the last byte of a big-endian line end.
        return content[: len(content) & ~1].decode("utf-16")
    except UnicodeError:
        raise KubeError("It is damaged UTF-16. Save its file as UTF-8.") from None


def read(path: str) -> str | None:
    """Return the text of a file that is only read, never written back, or None if there is no such file."""
    try:
        content = head(path)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise KubeError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise KubeError(f"Cannot read {path}: it is larger than {MAX_BYTES >> 20} MiB.")
    # A comment in another encoding does no harm.
    return unmarked(content.decode(errors="surrogateescape"))
