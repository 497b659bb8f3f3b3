"""Reads the YAML that kubeadm and the kubelet write, and nothing else. Starting kubectl for it is slow."""

from __future__ import annotations

import re
from typing import Any

# A word that YAML can only read as text: it begins with a letter or a slash, and is no boolean or null.
_WORD = r"(?!(?i:y|n|yes|no|on|off|true|false|null)(?::|$))[A-Za-z/](?:[\w./@+=:\[\]-]*[\w./@+=\]-])?"
_LINE = re.compile(rf"((?:  ){{0,8}})(- )?(?![^ ]{{200}})({_WORD}):(?: ({_WORD}|\{{\}}))?", re.ASCII)


class OtherForm(ValueError):
    """The text may be sound YAML, and takes a full parser."""


def load(text: str) -> dict[str, Any]:
    """Take mappings, and lists of mappings, that are indented by two with the dashes under their key."""
    top: dict[str, Any] = {}
    # At each depth, the mapping that is being filled and its latest key.
    path: list[tuple[dict[str, Any], str | None]] = [(top, None)]
    for line in text.removesuffix("\n").split("\n"):
        match = _LINE.fullmatch(line)
        if not match:
            raise OtherForm
        margin, dash, key, value = match.groups()
        depth = len(margin) // 2 + bool(dash)
        if depth > len(path):
            raise OtherForm
        if dash or depth == len(path):
            path[depth:] = [(_begin(*path[depth - 1], as_item=bool(dash)), None)]
        mapping = path[depth][0]
        mapping[key] = {} if value == "{}" else value
        path[depth:] = [(mapping, key if value is None else None)]
    return top


def _begin(parent: dict[str, Any], key: str | None, as_item: bool) -> dict[str, Any]:
    """Start a mapping under a key that had no value on its own line."""
    if key is None or not (parent[key] is None or (as_item and isinstance(parent[key], list))):
        raise OtherForm
    mapping: dict[str, Any] = {}
    if as_item:
        parent[key] = parent[key] or []
        parent[key].append(mapping)
    else:
        parent[key] = mapping
    return mapping
