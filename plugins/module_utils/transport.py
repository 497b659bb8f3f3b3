"""Carries text that may hold secrets between an action and its module.

`-vvv` prints a module's arguments and its raw reply. Arguments are `no_log`, and base64 so that Ansible's
masking cannot eat the same text in a diff. Replies are masked with a one-time key, itself a `no_log`
argument. That keeps them out of logs; SSH keeps them from the network.
"""

from __future__ import annotations

import base64
import hashlib
import json
from collections.abc import Iterable, Mapping
from typing import Any

from .system.changes import File

PACKED = {"type": "str", "required": True, "no_log": True}


def pack(value: object) -> str:
    return base64.b64encode(json.dumps(value).encode()).decode()


def unpack(text: str) -> Any:
    return json.loads(base64.b64decode(text))


def pack_files(files: Iterable[File]) -> str:
    return pack([vars(file) for file in files])


def unpack_files(text: str) -> list[File]:
    items: list[Mapping[str, Any]] = unpack(text)
    return [File(**item) for item in items]


def _mask(data: bytes, key: str) -> bytes:
    pad = hashlib.shake_256(key.encode()).digest(len(data))
    return bytes(a ^ b for a, b in zip(data, pad))


def seal(text: str, key: str) -> str:
    return base64.b64encode(_mask(text.encode(errors="surrogateescape"), key)).decode()


def unseal(sealed: str, key: str) -> str:
    return _mask(base64.b64decode(sealed), key).decode(errors="surrogateescape")
