"""Carries text that may hold secrets between an action and its module.

`-vvv` prints a module's arguments and its raw reply. Arguments are `no_log`, and base64 so that Ansible's
masking cannot eat the same text in a diff. Replies are masked with the run's key, itself a `no_log`
argument. That keeps them out of logs; SSH keeps them from the network.
"""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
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


def _mask(data: bytes, key: str, nonce: str) -> bytes:
    pad = hashlib.shake_256(f"{key}/{nonce}".encode()).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(pad, "big")).to_bytes(len(data), "big")


def seal(value: object, key: str) -> str:
    nonce = secrets.token_hex(16)
    return f"{nonce}:{base64.b64encode(_mask(json.dumps(value).encode(), key, nonce)).decode()}"


def unseal(sealed: str, key: str) -> Any:
    nonce, _, masked = sealed.partition(":")
    return json.loads(_mask(base64.b64decode(masked), key, nonce))
