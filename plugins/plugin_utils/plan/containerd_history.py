"""Builds a host's containerd files from what the last run wrote, what is there now, and the inventory."""

from __future__ import annotations

import contextlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils import paths
from ...module_utils.containerd.config_files import absolute
from ...module_utils.containerd.facts import ENV_FILE, UNIT_FILE
from ...module_utils.containerd.record import Record
from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ...module_utils.system.state import digest
from ..documents import toml_text
from ..documents.values import lookup, same
from ..render import registries
from ..render.containerd import DROP_INS, Recipe, meaning
from ..render.containerd_edits import UNREADABLE, Edit, Merged, edits, merge_config, merge_hosts, readable
from ..render.containerd_imports import Imports, effective
from ..render.containerd_layout import Config, put


@dataclass(frozen=True)
class History:
    """`files` has the text of those that exist. `verified` is the digest of containerd's last verified start."""

    files: Mapping[str, str]
    record: Record | None
    verified: str | None
    imports: Imports
    hosts_files: Sequence[str]

    def config(self, recipe: Recipe, findings: Findings) -> Merged:
        text = self.files.get(paths.CONTAINERD_CONFIG)
        if not self.record and paths.CONTAINERD_ORIGINAL not in self.files:
            try:
                base = toml_text.load(text or "")
            except KubeError as error:
                raise KubeError(f"Cannot build on this host's own {paths.CONTAINERD_CONFIG}. {error}") from None
            return merge_config(recipe, self._versioned(base, base, recipe), [], base, findings)

        base = readable(self.record.base if self.record else self.files[paths.CONTAINERD_ORIGINAL]) or {}
        present = readable(text)
        if not present:
            return self._repaired(recipe, base, bool(text) and present is None, findings)
        found = self._edits(base, present, recipe)
        return merge_config(recipe, self._versioned(base, present, recipe), found, present, findings)

    def last_configs(self, is_running: bool) -> list[Config]:
        """What containerd may have last worked on. If it is down, an edit of the present file may be the cause."""
        present = readable(self.files.get(paths.CONTAINERD_CONFIG))
        written = readable(self.record.written if self.record else self.files.get(paths.CONTAINERD_ORIGINAL))
        found = [present] if present and is_running else [written, present]
        return [document for document in found if document is not None] or [{}]

    def _repaired(self, recipe: Recipe, base: Config, is_damaged: bool, findings: Findings) -> Merged:
        """A file that is gone or unreadable comes back with the host's settings, unless those are what was wrong."""
        try:
            recipe.build(base, Findings())
        except KubeError:
            base = {}
        last = self.last_configs(is_running=False)[0]
        merged = merge_config(recipe, self._versioned(base, last, recipe), [], last, findings)
        return Merged(merged.base, merged.built, [UNREADABLE] if is_damaged else [])

    def _versioned(self, base: Config, present: Config, recipe: Recipe) -> Config:
        """containerd 2.0 to 2.2 pass over the runtimes of an older imported file, so an upgrade keeps its version."""
        version = present.get("version")
        if "version" in base or version not in range(2, recipe.newest_version):
            return base
        imported = effective(present, self.imports, False, Findings()).files.values()
        is_needed = any(found.get("plugins") and found.get("version") == version for found in imported)
        return {"version": version, **base} if is_needed else base

    def _edits(self, base: Config, present: Config, recipe: Recipe) -> list[Edit]:
        if self.record:
            if self.files[paths.CONTAINERD_CONFIG] == HEADER + self.record.written:
                return []
            texts = filter(None, [self.record.written, self.record.replacing.get(paths.CONTAINERD_CONFIG)])
            return min((list(edits(readable(text) or {}, present)) for text in texts), key=len)
        if self._is_as_verified(present):
            return []
        # With no record, what this inventory makes of the original stands for what the last run wrote.
        written = base
        with contextlib.suppress(KubeError):
            written = recipe.build({"version": present.get("version", 1), **base}, Findings()).document
        imports = written.get("imports")
        if isinstance(imports, list) and DROP_INS not in str(present.get("imports")):
            written = put(written, ("imports",), [name for name in imports if name != DROP_INS] or None)
        return [edit for edit in edits(written, present) if not same(edit.after, lookup(base, *edit.path))]

    def _is_as_verified(self, present: Config) -> bool:
        own = {path: self.files.get(path) for path in (ENV_FILE, UNIT_FILE)}
        names = present.get("imports")
        patterns = [absolute(str(name)) for name in names] if isinstance(names, list) else []
        imported = {path: text for pattern in patterns for path, text in self.imports.get(pattern, {}).items()}
        return self.verified == digest([{paths.CONTAINERD_CONFIG: meaning(present), **own}, imported])

    def registry_files(self, wanted: registries.Registries) -> tuple[list[File], dict[str, str], dict[str, list[str]]]:
        """Return the files, each hosts.toml without others' mirrors, and the edits that are replaced, by path."""
        rendered = {file.path: file for file in registries.files(wanted)}
        dropped = {path: File(path, None, 0o600, shared=True) for path in self.hosts_files}
        files, own, replaced = [], {}, {}
        for path, file in (dropped | rendered).items():
            merged = file
            if path.endswith("/hosts.toml"):
                own[path] = file.content or ""
                merged, replaced[path] = merge_hosts(file, self._last_hosts(path), self.files.get(path))
            if merged.content is not None:
                files.append(merged)
        kept = {file.path: own[file.path] for file in files if file.path in own}
        return files, kept, {path: keys for path, keys in replaced.items() if keys}

    def _last_hosts(self, path: str) -> list[str] | None:
        if self.record and path in self.record.registries:
            previous = self.record.replacing.get(path)
            return [self.record.registries[path], *([previous] if previous else [])]
        return None if self.files.get(path, "").startswith(HEADER) else []
