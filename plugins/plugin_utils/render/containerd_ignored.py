"""Finds the keys of config.toml that containerd does not take, from the output of its `config dump`.

containerd 1.x drops them without a word, so they are missing from the dump. 2.x complains about each, by the
end of its path, but converts a version 2 file before it dumps it, and repeats a plugin that it does not have.
"""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterator
from typing import Any

from ..documents import toml_text
from ..documents.values import lookup

Path = tuple[str, ...]

_CRI_PLUGINS = ("io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images")
_COMPLAINT = re.compile(r'Ignoring unknown key in TOML.*? key=(?:"([^"]*)"|(\S+))(?:.* plugin=(\S+))?')


def ignored_keys(document: dict[str, Any], understood: str, complaints: str) -> list[str]:
    dumped = toml_text.load(understood)
    found = {*_complained_of(document, complaints), *_misspelt_plugins(document)}
    if dumped.get("version") == document["version"]:
        found.update(_missing(document, dumped, (), omits_zeros=document["version"] > 2))
    return sorted(".".join(path) for path in found if not any(path[:end] in found for end in range(len(path))))


def _complained_of(document: dict[str, Any], complaints: str) -> Iterator[Path]:
    for quoted, bare, plugin in _COMPLAINT.findall(complaints):
        path = tuple((quoted or bare).split())
        if plugin in _CRI_PLUGINS and document["version"] == 2:
            plugin = _CRI_PLUGINS[0]
        yield ("plugins", plugin, *path) if plugin else path


def _misspelt_plugins(document: dict[str, Any]) -> Iterator[Path]:
    plugins = lookup(document, "plugins")
    for name in plugins if isinstance(plugins, dict) else ():
        if name not in _CRI_PLUGINS and difflib.get_close_matches(name, _CRI_PLUGINS, cutoff=0.92):
            yield ("plugins", name)


def _missing(given: Any, dumped: Any, path: Path, omits_zeros: bool) -> Iterator[Path]:
    if isinstance(given, dict) and isinstance(dumped, dict):
        for key, value in given.items():
            if key in dumped:
                yield from _missing(value, dumped[key], (*path, key), omits_zeros)
            elif value or not (omits_zeros or isinstance(value, (dict, list))):
                yield (*path, key)
