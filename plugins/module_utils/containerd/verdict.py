"""Has the real containerd read a config.toml before it goes live, and finds the keys that it does not take.

containerd 1.x drops them without a word, so they are missing from its `config dump`. 2.x complains about each, by
the end of its path, but converts an older file before it dumps it, and repeats a plugin that it does not have.
"""

from __future__ import annotations

import re
import tempfile
from collections.abc import Iterator, Mapping

from .. import paths
from ..errors import KubeError
from ..system.commands import attempt, run, tail
from .config_files import STRING, unquoted

Path = tuple[str, ...]

CRI_PLUGINS = ("io.containerd.grpc.v1.cri", "io.containerd.cri.v1.runtime", "io.containerd.cri.v1.images")
_COMPLAINT = re.compile(r'Ignoring unknown key in TOML.*? key=(?:"([^"]*)"|(\S+))(?:.* plugin=(\S+))?')
_KEY = rf"{STRING}|[\w-]+"
_LINE = re.compile(rf"^ *(?:\[\[?((?:(?:{_KEY})\.?)+)\]\]?$|({_KEY}) = )", re.MULTILINE)


def dotted(path: Path) -> str:
    return ".".join(f'"{key}"' if "." in key else key for key in path)


def require_understood(text: str, version: int, asked: Mapping[Path, bool]) -> None:
    """`asked` has the keys that the inventory sets, each with whether its value is empty, false or zero."""
    ignored = ignored_keys(text, version, asked)
    if ignored:
        raise KubeError(
            f"containerd ignores these keys of the containerd patches or kube_containerd_runtimes, so the present "
            f"{paths.CONTAINERD_CONFIG} stays: {', '.join(ignored)}. Correct them for config version {version}, or "
            "give their patch the `version` that it is for."
        )


def ignored_keys(text: str, version: int, asked: Mapping[Path, bool]) -> list[str]:
    dump, complaints = _dump(text)
    dumped = set(_keys_in(dump))
    found = set(_complained_of(complaints, version))
    if plugins := {path[:2] for path in asked if path[0] == "plugins"} & dumped:
        found |= plugins - set(_keys_in(run([paths.CONTAINERD, "config", "default"]))) - {("plugins",)}
    if version == 2 and re.search(r"(?m)^version = 2$", dump):
        for path, is_empty in asked.items():
            missing = [path[:end] for end in range(1, len(path) + 1) if path[:end] not in dumped]
            # The dump has no line for an empty table, nor for a runtime's option that is false.
            if missing and not (is_empty and "options" in path):
                found.add(missing[0])
    ours = {path for path in found if any(key[: len(path)] == path for key in asked)}
    return sorted(dotted(path) for path in ours if not any(path[:end] in ours for end in range(len(path))))


def _dump(text: str) -> tuple[str, str]:
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir="/dev/shm", suffix=".toml") as candidate:
        candidate.write(text)
        candidate.flush()
        done = attempt([paths.CONTAINERD, "--config", candidate.name, "config", "dump"])
    if done.returncode:
        reason = tail(done.stderr).replace(candidate.name, paths.CONTAINERD_CONFIG)
        raise KubeError(f"containerd rejects the new {paths.CONTAINERD_CONFIG}, so the present one stays:\n{reason}")
    return done.stdout, done.stderr


def _keys_in(dump: str) -> Iterator[Path]:
    """A dump has one header or one key to a line."""
    table: Path = ()
    for header, key in _LINE.findall(dump):
        if header:
            table = tuple(map(unquoted, re.findall(_KEY, header)))
            yield from (table[: end + 1] for end in range(len(table)))
        else:
            yield (*table, unquoted(key))


def _complained_of(complaints: str, version: int) -> Iterator[Path]:
    for quoted, bare, plugin in _COMPLAINT.findall(complaints):
        path = tuple((quoted or bare).split())
        # The conversion hands the old plugin's keys to the new ones, each of which passes over the other's.
        if plugin in CRI_PLUGINS and version == 2:
            yield ("plugins", CRI_PLUGINS[0], *path)
        yield ("plugins", plugin, *path) if plugin else path
