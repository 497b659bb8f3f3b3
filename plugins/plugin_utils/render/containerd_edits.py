"""Sorts what others changed in containerd's files since the last run: what stays, and what this run replaces."""

from __future__ import annotations

import dataclasses
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.containerd.verdict import CRI_PLUGINS, Path, dotted
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ..documents import toml_text
from ..documents.values import lookup, same
from .containerd import DROP_INS, Built, Recipe
from .containerd_layout import Config, Layout, leaves, put

UNREADABLE = "the whole file, which is not valid TOML"
# What GPU toolkits, sandboxed runtimes, snapshotters and registry mirrors set up when they are installed.
_THEIR_TABLES = ("imports", "proxy_plugins", "stream_processors")
_THEIR_PLUGINS = ("io.containerd.nri.v1.nri", "io.containerd.transfer.v1.local")
_THEIR_CRI_KEYS = (
    "cdi_spec_dirs",
    "containerd",
    "device_ownership_from_security_context",
    "disable_snapshot_annotations",
    "discard_unpacked_layers",
    "enable_cdi",
    "registry",
    "runtime_platforms",
    "snapshotter",
    "use_local_image_pull",
)


@dataclass(frozen=True)
class Edit:
    """None stands for a key that is not there."""

    path: Path
    before: Any
    after: Any

    @property
    def added(self) -> list[Any]:
        return [item for item in _items(self.after) if item not in _items(self.before)]

    @property
    def removed(self) -> list[Any]:
        return [item for item in _items(self.before) if item not in _items(self.after)]

    def brings_its_value_to(self, document: Config) -> bool:
        found = lookup(document, *self.path)
        if isinstance(self.after, list):
            return isinstance(found, list) and all(item in found for item in self.added)
        return isinstance(found, dict) if self.after == {} else self.after is None or same(found, self.after)

    def holds_in(self, document: Config) -> bool:
        found = lookup(document, *self.path)
        if self.after is None:
            return found is None
        return self.brings_its_value_to(document) and not any(item in _items(found) for item in self.removed)

    def applied_to(self, base: Config) -> Config:
        if not isinstance(self.after, list):
            return put(base, self.path, self.after)
        # The items that a patch appended are not the host's.
        own = _items(lookup(base, *self.path))
        return put(base, self.path, [item for item in self.after if item in own or item in self.added])


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def edits(before: Any, after: Any, path: Path = ()) -> Iterator[Edit]:
    if isinstance(before, dict) and isinstance(after, dict):
        for key in {**after, **before}:
            yield from edits(before.get(key), after.get(key), (*path, key))
    elif isinstance(after, dict):
        yield from (Edit(place, None, value) for place, value in leaves(after, path))
    elif not same(before, after):
        yield Edit(path, before, after)


def readable(text: str | None) -> Config | None:
    try:
        return None if text is None else toml_text.load(text)
    except KubeError:
        return None


@dataclass(frozen=True)
class Merged:
    """`base` is what the next run builds on, and `replaced` names the edits that are not in the document."""

    base: Config
    built: Built
    replaced: list[str]


def merge_config(recipe: Recipe, base: Config, found: Sequence[Edit], present: Config, findings: Findings) -> Merged:
    """An edit stays if it is to one of the host's own keys, or is of the kind that other software makes.

    The inventory wins over both. A file that was converted to another config version is the host's own, all of it.
    """
    version = present["version"] if present.get("version") in range(2, 100) else None
    ours = _our_runtimes(base, found, present, Layout(version or 2))
    is_converted = bool(version) and any(edit.path == ("version",) for edit in found)

    def build(kept: Sequence[Edit], findings: Findings) -> tuple[Config, Built]:
        result = base
        for edit in kept:
            result = edit.applied_to(result)
        # Plugins' settings hold only for the config version that they were written in.
        if version and kept and (result.get("plugins") or is_converted):
            result = {**result, "version": version}
        imports = [name for name in _items(result.get("imports")) if name in _items(present.get("imports"))]
        return result, recipe.build(result, findings, [name for name in imports if name != DROP_INS])

    kept = [edit for edit in found if _may_stay(edit, base, ours, is_converted)]
    if kept:
        document = build(kept, Findings())[1].document
        kept = [edit for edit in kept if edit.brings_its_value_to(document)]
    result, built = build(kept, findings)
    return Merged(result, built, [dotted(edit.path) for edit in found if not edit.holds_in(built.document)])


def _our_runtimes(base: Config, found: Sequence[Edit], present: Config, layout: Layout) -> list[Path]:
    """Those that the inventory brought. An edit to one must not keep it alive once the inventory drops it."""
    runtimes, added = lookup(present, *layout.runtimes), [edit.path for edit in found if edit.before is None]
    tables = [(*layout.runtimes, name) for name in runtimes if name != "runc"] if isinstance(runtimes, dict) else []
    return [
        table
        for table in tables
        if lookup(base, *table) is None
        and lookup(present, *table, "runtime_type")
        and (*table, "runtime_type") not in added
    ]


def _may_stay(edit: Edit, base: Config, our_runtimes: Sequence[Path], is_converted: bool) -> bool:
    path = edit.path
    if path == ("version",):
        return is_converted
    if lookup(base, *path) is not None or path[0] in _THEIR_TABLES:
        return True
    if any(path[: len(table)] == table for table in our_runtimes):
        return False
    if is_converted or path[0] != "plugins" or len(path) < 3:
        return is_converted
    return path[1] in _THEIR_PLUGINS or (path[1] in CRI_PLUGINS and path[2] in _THEIR_CRI_KEYS)


def merge_hosts(ours: File, last: Sequence[str] | None, present: str | None) -> tuple[File, list[str]]:
    """Keep the mirrors that others added to a hosts.toml, and name the other edits. `last` is what earlier runs wrote.

    A mirror that stood before all of ours stays there, as containerd tries them in order. If `last` is not known,
    any mirror may be one that the inventory dropped, so none stays.
    """
    if present is None or present == ours.content:
        return ours, []
    found, wanted = readable(present), toml_text.load(ours.content or "")
    if found is None:
        return ours, [UNREADABLE]
    if last is None:
        return ours, [dotted(edit.path) for edit in edits(wanted, found) if wanted and edit.after is not None]
    earlier = [readable(text) or {} for text in last] or [{}]
    known = {url for document in (*earlier, wanted) for url in _mirrors(document)}
    theirs = {url: table for url, table in _mirrors(found).items() if url not in known}
    urls = list(_mirrors(found))
    first_of_ours = next((index for index, url in enumerate(urls) if url in known), len(urls))
    leading = {url: theirs[url] for url in urls[:first_of_ours]}
    document = {**wanted, "host": {**leading, **_mirrors(wanted), **theirs}}
    changed = min((list(edits(before, found)) for before in earlier), key=len)
    replaced = [dotted(edit.path) for edit in changed if not edit.holds_in(document)]
    if not theirs:
        return ours, replaced
    is_same = same(found, document) and urls == list(document["host"])
    return dataclasses.replace(ours, content=present if is_same else HEADER + toml_text.dump(document)), replaced


def _mirrors(document: Config) -> Config:
    found = document.get("host")
    return found if isinstance(found, dict) else {}
