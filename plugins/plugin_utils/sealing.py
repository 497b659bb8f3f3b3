"""Keeps secrets out of registered results, which `-v` prints.

The key is drawn when ansible-playbook first loads one of our actions. Its forks inherit it, and it is stored nowhere.
"""

from __future__ import annotations

import secrets
from typing import Any

from ..module_utils import transport
from .documents.values import plain

KEY = secrets.token_hex(32)


def seal(value: object) -> str:
    return transport.seal(value, KEY)


def unseal(sealed: object) -> Any:
    return transport.unseal(plain(sealed), KEY)
