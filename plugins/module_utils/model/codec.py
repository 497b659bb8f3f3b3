"""JSON for the collection's dataclasses, between the controller and a node and between tasks.

A dataclass carries its name, so it arrives as the type that was sent. Nothing but a dataclass of the collection can be
made that way, whatever a node answers.
"""

from __future__ import annotations

import dataclasses
import importlib
import json
from typing import Any

# A node has this code under another name.
_ROOT = __name__.rsplit(".", 3)[0]
_TAG = "__dataclass__"


def encode(value: object) -> bytes:
    return json.dumps(value, default=_fields).encode()


def decode(content: bytes) -> Any:
    return json.loads(content, object_hook=_instance)


def name_of(definition: Any) -> str:
    """Name a class or a function of the collection."""
    return f"{definition.__module__.removeprefix(f'{_ROOT}.')}:{definition.__name__}"


def find(name: str) -> Any:
    module, _, own = name.partition(":")
    return getattr(importlib.import_module(f"{_ROOT}.{module}"), own)


def _fields(value: Any) -> dict[str, object]:
    return {_TAG: name_of(type(value)), **{each.name: getattr(value, each.name) for each in dataclasses.fields(value)}}


def _instance(fields: dict[str, Any]) -> object:
    if _TAG not in fields:
        return fields
    kind: Any = find(fields.pop(_TAG))
    if not (isinstance(kind, type) and dataclasses.is_dataclass(kind)):
        raise TypeError(f"{kind!r} is not a dataclass")
    return kind(**fields)
