"""Plain data: free of Ansible's types, within limits, and compared with its types."""

from __future__ import annotations

import datetime
import json
from collections.abc import Mapping
from typing import Any

from ...module_utils.clients.document import FENCED, MAX_DEPTH, MAX_VALUES
from ...module_utils.errors import KubeError
from ...module_utils.text import given

MAX_TEXT = 1 << 20
MAX_CHARACTERS = 16 << 20
_MAX_BITS = 1024


class Copier:
    """Makes plain copies, which together stay within the limits. A value that occurs twice counts twice."""

    def __init__(self) -> None:
        self._values = self._characters = 0

    def copy(self, item: Any, depth: int = 0) -> Any:
        self._values += 1
        if depth > MAX_DEPTH:
            raise KubeError(f"It is nested more than {MAX_DEPTH} levels deep.")
        if self._values > MAX_VALUES:
            raise KubeError(f"It holds more than {MAX_VALUES} values, counting what its aliases stand for.")
        if isinstance(item, Mapping):
            return {_scalar(key): self.copy(item[key], depth + 1) for key in map(self._counted, item)}
        if isinstance(item, (list, tuple)):
            return [self.copy(child, depth + 1) for child in item]
        return self._counted(_scalar(item))

    def _counted(self, item: Any) -> Any:
        self._characters += len(item) if isinstance(item, str) else 0
        if self._characters > MAX_CHARACTERS:
            raise KubeError(f"It holds more than {MAX_CHARACTERS} characters, counting what its aliases stand for.")
        return item


def plain(value: Any) -> Any:
    """Return a copy of built-in types, with vaulted text decrypted."""
    return Copier().copy(value)


def _scalar(value: Any) -> Any:
    if value is None or isinstance(value, (bool, datetime.date, datetime.time)):
        return value
    if isinstance(value, int):
        if value.bit_length() > _MAX_BITS:
            raise KubeError(f"It holds a number of more than {_MAX_BITS} bits.")
        return int(value)
    if isinstance(value, float):
        return float(value)
    # The unsafe text of ansible-core 2.16 keeps its type through str() and nearly every method.
    return str.__str__(value.decode(errors="surrogateescape") if isinstance(value, bytes) else str(value))


def as_json(value: Any) -> Any:
    """Return plain data with only JSON's types: keys, and the dates that YAML made of bare words, become text."""
    if isinstance(value, dict):
        return {_key_text(as_json(key)): as_json(item) for key, item in value.items()}
    if isinstance(value, list):
        return list(map(as_json, value))
    return value.isoformat() if isinstance(value, (datetime.date, datetime.time)) else value


def _key_text(key: Any) -> str:
    return key if isinstance(key, str) else json.dumps(key)


def clean_text(text: str) -> str:
    """Undo what Windows editors add to a file."""
    text = given(text)
    if len(text) > MAX_TEXT:
        raise KubeError(f"It is longer than {MAX_TEXT} characters.")
    if text.lstrip().startswith("```"):
        raise KubeError(FENCED)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def same(one: Any, other: Any) -> bool:
    """Unlike ==, true is not 1, and 1 is not 1.0, as in TOML."""
    if isinstance(one, dict) and isinstance(other, dict):
        return one.keys() == other.keys() and all(same(one[key], other[key]) for key in one)
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(same(a, b) for a, b in zip(one, other))
    for kind in (bool, float):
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
