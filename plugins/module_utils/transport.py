"""Keeps text that may hold secrets out of what Ansible prints and stores.

`-vvv` prints a module's arguments and its raw reply. A packed argument is `no_log`, and base64 so that Ansible's
masking cannot eat the same text in a diff. A sealed value is masked with a key that only the run has. That keeps it out
of logs and off the controller's disk; SSH keeps it from the network.
"""

from __future__ import annotations

import base64
import hashlib
import json
import secrets
from typing import Any

from .model import codec


def pack(value: object) -> str:
    return base64.b64encode(json.dumps(value).encode()).decode()


def unpack(text: str) -> Any:
    return json.loads(base64.b64decode(text))


def _mask(data: bytes, key: str, nonce: str) -> bytes:
    pad = hashlib.shake_256(f"{key}/{nonce}".encode()).digest(len(data))
    return (int.from_bytes(data, "big") ^ int.from_bytes(pad, "big")).to_bytes(len(data), "big")


def seal(value: object, key: str) -> str:
    nonce = secrets.token_hex(16)
    return f"{nonce}:{base64.b64encode(_mask(codec.encode(value), key, nonce)).decode()}"


def unseal(sealed: str, key: str) -> Any:
    nonce, _, masked = sealed.partition(":")
    return codec.decode(_mask(base64.b64decode(masked), key, nonce))
