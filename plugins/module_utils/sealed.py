"""Reads files that may hold secrets."""

from __future__ import annotations

from typing import Any

from .system.changes import Changes
from .system.files import read_text
from .transport import seal


def read(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    texts = {path: read_text(path) for path in params["files"]}
    return {"sealed": seal({path: text for path, text in texts.items() if text is not None}, params["key"])}
