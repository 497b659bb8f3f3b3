"""What containerd makes of config.toml together with the files that it imports."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils import paths
from ...module_utils.containerd.config_files import absolute
from ...module_utils.containerd.verdict import Path
from ...module_utils.findings import Findings
from ..documents import toml_text
from ..documents.patch import merge
from ..documents.values import lookup
from .containerd_layout import Config

# By pattern, the text of each file that it matches.
Imports = Mapping[str, Mapping[str, str]]


@dataclass(frozen=True)
class Effective:
    """`files` has the imported ones, in the order in which they are read."""

    document: Config
    files: dict[str, Config]
    replaces_plugins: bool

    def overrider(self, path: Path) -> str | None:
        """Return the imported file that has the last word on a key."""
        decisive = path[:2] if self.replaces_plugins and path[0] == "plugins" else path
        return next((name for name in reversed(self.files) if lookup(self.files[name], *decisive) is not None), None)


def effective(document: Config, imports: Imports, replaces_plugins: bool, findings: Findings) -> Effective:
    """With `replaces_plugins`, as before containerd 2.0, a file's table for a plugin stands for the whole of it."""
    files = _read(document, imports, findings)
    for imported in files.values():
        # At the top level, an empty value leaves the earlier one.
        settings = {key: value for key, value in imported.items() if value and key not in ("version", "imports")}
        if replaces_plugins and isinstance(settings.get("plugins"), dict):
            document = merge(document, {"plugins": dict.fromkeys(settings["plugins"])})
        document = merge(document, settings)
    return Effective(document, files, replaces_plugins)


def _read(document: Config, imports: Imports, findings: Findings) -> dict[str, Config]:
    files: dict[str, Config] = {}
    pending = [(paths.CONTAINERD_CONFIG, document)]
    while pending:
        importer, found = pending.pop(0)
        names = found.get("imports")
        for pattern in [absolute(str(name), importer) for name in names] if isinstance(names, list) else ():
            if "*" not in pattern and not imports.get(pattern):
                findings.problem(
                    f"{importer} would import {pattern}, which does not exist, so containerd would not start. Create "
                    "it, or take it out of the imports there and in the containerd patches."
                )
            for path, text in imports.get(pattern, {}).items():
                if path not in files and path != paths.CONTAINERD_CONFIG:
                    with findings.about(f"Correct or remove {path}, which containerd imports"):
                        files[path] = toml_text.load(text)
                        pending.append((path, files[path]))
    return files
