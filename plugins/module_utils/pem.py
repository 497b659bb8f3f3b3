"""Finds PEM blocks, however an editor, a form or an inventory has laid them out."""

from __future__ import annotations

import re

_BLOCK = re.compile(r"-----BEGIN ([A-Z ]{1,40})-----([\sA-Za-z0-9+/=]+)-----END \1-----")
_WIDTH = 64


def blocks(text: str, kind: str) -> list[str]:
    """Return the blocks whose label ends in `kind`, as OpenSSL writes them. One with headers is passed over."""
    # A one-line field turns line breaks into spaces or drops them, and an INI value has them as \n.
    found = _BLOCK.findall(re.sub(r"\\[rn]", "\n", text))
    return [_written(label, "".join(body.split())) for label, body in found if label.endswith(kind)]


def _written(label: str, body: str) -> str:
    lines = "".join(body[start : start + _WIDTH] + "\n" for start in range(0, len(body), _WIDTH))
    return f"-----BEGIN {label}-----\n{lines}-----END {label}-----\n"
