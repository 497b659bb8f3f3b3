"""Plain data: free of Ansible's types, within limits, and compared with its types."""

from __future__ import annotations

import datetime
from collections.abc import Mapping
from typing import Any

from ...module_utils.errors import KubeError

MAX_TEXT = 1 << 20
MAX_DEPTH = 32
MAX_VALUES = 100_000


def plain(value: Any) -> Any:
    """Return a copy of built-in types, with vaulted text decrypted. A value that occurs twice counts twice."""
    count = 0

    def copy(item: Any, depth: int) -> Any:
        nonlocal count
        count += 1
        if depth > MAX_DEPTH:
            raise KubeError(f"It is nested more than {MAX_DEPTH} levels deep.")
        if count > MAX_VALUES:
            raise KubeError(f"It holds more than {MAX_VALUES} values, counting what its aliases stand for.")
        if isinstance(item, Mapping):
            return {copy(key, depth + 1): copy(item[key], depth + 1) for key in item}
        if isinstance(item, (list, tuple)):
            return [copy(child, depth + 1) for child in item]
        return _scalar(item)

    return copy(value, 0)


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, (bool, datetime.date, datetime.time)):
        return value
    if isinstance(value, (int, float)):
        return value + 0
    return str(value).encode(errors="surrogatepass").decode(errors="surrogatepass")


def clean_text(text: str) -> str:
    """Undo what Windows editors add to a file."""
    if len(text) > MAX_TEXT:
        raise KubeError(f"It is longer than {MAX_TEXT} characters.")
    return text.removeprefix("\ufeff").replace("\r\n", "\n")


def same(one: Any, other: Any, exact_numbers: bool = True) -> bool:
    """Unlike ==, true is not 1. With `exact_numbers`, 1 is not 1.0 either, as in TOML."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key], exact_numbers) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(same(a, b, exact_numbers) for a, b in zip(one, other))
    for kind in (bool, float) if exact_numbers else (bool,):
        if isinstance(one, kind) != isinstance(other, kind):
            return False
    return bool(one == other or (one != one and other != other))


def lookup(document: Any, *path: str) -> Any:
    """Return the value under a path of keys, or None."""
    for key in path:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def nested(value: Any, *path: str) -> dict[str, Any]:
    """Return the document that has only `value`, under a path of keys."""
    return {path[0]: nested(value, *path[1:]) if path[1:] else value}
