"""Reads config.toml and all that it may import. A node has no TOML parser, so this errs on the side of too much."""

from __future__ import annotations

import contextlib
import glob
import json
import os
import re
from collections.abc import Iterable

from .. import paths
from ..system.files import read_text

STRING = r""""(?:[^"\\\n]|\\.)*"|'[^'\n]*\'"""


def unquoted(token: str) -> str:
    if token.startswith('"'):
        with contextlib.suppress(ValueError):
            return str(json.loads(token))
    return token[1:-1] if token[:1] in "\"'" else token


def strings_of(key: str, text: str) -> list[str]:
    """Return the strings that a key has, alone or in a list, in any table."""
    values = re.findall(rf"""\b{key}["']?[ \t]*=[ \t]*({STRING}|\[(?:{STRING}|#.*\n|[\s,])*)""", text)
    return [unquoted(token) for value in values for token in re.findall(rf"{STRING}|#.*", value) if token[0] != "#"]


def absolute(pattern: str, importer: str = paths.CONTAINERD_CONFIG) -> str:
    return os.path.normpath(os.path.join(os.path.dirname(importer), pattern))


def matches(pattern: str) -> list[str]:
    """To containerd, only a name with a star is a pattern, and a star matches a leading dot too."""
    if "*" not in pattern:
        return [pattern] if os.path.isfile(pattern) else []
    directory, name = os.path.split(pattern)
    dotted = glob.glob(f"{directory}/.{name}") if name.startswith("*") else []
    return sorted(filter(os.path.isfile, [*dotted, *glob.glob(pattern)]))


def imported(patterns: Iterable[str]) -> dict[str, dict[str, str]]:
    """Return the text of each file by its path, for these patterns and for those that the files name in turn."""
    found: dict[str, dict[str, str]] = {}
    pending = list(map(absolute, patterns))
    while pending:
        pattern = pending.pop(0)
        if pattern not in found:
            found[pattern] = {path: read_text(path) or "" for path in matches(pattern)}
            for path, text in found[pattern].items():
                pending += [absolute(name, path) for name in strings_of("imports", text)]
    return found
