"""The files that the control plane's flags name, and a copy of each as it was when its component last started well.

The copies tell that a file has changed since, whoever changed it, and they are what an undo puts back.
"""

from __future__ import annotations

import json
import os
import stat
from collections.abc import Iterable, Mapping
from dataclasses import asdict, dataclass

from .. import paths
from ..errors import KubeError
from ..model.observed import FileFacts, Place
from ..system.changes import Changes, File
from ..system.files import read_text, write_text
from ..system.state import digest
from ..text import MAX_BYTES
from . import static_pods

FORMAT = 1
# Beside the components, in a plan's list of what differs.
FILES = "files"


@dataclass(frozen=True)
class Inputs:
    # Those that the collection places.
    files: list[File]
    # By component, the paths that it reads: of those, and of the operator's own.
    read_by: dict[str, list[str]]

    def wanted(self, part: str) -> list[File]:
        placed = {file.path: file for file in self.files}
        return [file for path in self.read_by.get(part, ()) if (file := placed.get(path) or _on_disk(path))]

    def changed(self, part: str, place: Place) -> list[str]:
        """Return the files that a component may not run with. One that it was restarted on since is in force."""
        copies = _copies().get(part, {})

        def is_in_force(file: File) -> bool:
            if read_text(file.path) != file.content:
                return False
            if file.path in copies and copies[file.path].content == file.content:
                return True
            is_older = os.path.getctime(file.path) < static_pods.started(part, place["name"])
            return is_older and static_pods.is_healthy(part, place)

        return [file.path for file in self.wanted(part) if not is_in_force(file)]

    def last_good(self, part: str, place: Place) -> list[File]:
        """What is on the disk and in force counts before a copy, which may lack a key that is in use by now."""
        present = Inputs([], self.read_by)
        changed = present.changed(part, place)
        in_force = {file.path: file for file in present.wanted(part) if file.path not in changed}
        return list({**_copies().get(part, {}), **in_force}.values())

    def place(self) -> None:
        for file in self.files:
            put(file)


def path() -> str:
    return f"{paths.STATE_DIR}/files-in-force.json"


def _copies() -> dict[str, dict[str, File]]:
    """Damaged ones count as none, and are taken anew."""
    try:
        found = json.loads(read_text(path()) or "")
        if found["format"] != FORMAT:
            raise KubeError(f"{path()} has format {found['format']}, from a newer release. Upgrade the collection.")
        return {part: {file["path"]: File(**file) for file in files} for part, files in found["parts"].items()}
    except (ValueError, KeyError, TypeError, AttributeError):
        return {}


def lacks_copies(read: Mapping[str, list[File]]) -> bool:
    copies = in_force()
    return any(copies.get(part, {}).get(file.path) != digest(file.content) for part in read for file in read[part])


def keep(read: Mapping[str, list[File]]) -> None:
    """Note what components that work have read."""
    found = {part: list(files.values()) for part, files in _copies().items()} | dict(read)
    parts = {part: list(map(asdict, files)) for part, files in found.items() if files}
    if parts or os.path.exists(path()):
        write_text(path(), json.dumps({"format": FORMAT, "parts": parts}) + "\n", 0o600)


def _on_disk(name: str) -> File | None:
    if not os.path.isfile(name) or os.path.getsize(name) > MAX_BYTES:
        return None
    return File(name, read_text(name), stat.S_IMODE(os.stat(name).st_mode))


def put(file: File) -> bool:
    """Return whether its text changed. Text that no component has run with is someone's edit, and is set aside."""
    present = read_text(file.path)
    known = [files[file.path].content for files in _copies().values() if file.path in files]
    if present not in (None, file.content, *known):
        write_text(
            f"{paths.REPLACED_DIR}/{os.path.basename(file.path)}.{digest(present)[:12]}", str(present), 0o600, 0o700
        )
    Changes(check_mode=False).put(file)
    return present != file.content


def show(file: File, changes: Changes) -> None:
    """A file of the operator's may be all secret, in a form that the redactor cannot know."""
    if os.path.dirname(file.path) == paths.API_DIR and read_text(file.path) != file.content:
        changes.show(file.path, read_text(file.path) or "", file.content or "")


def summary(file: File) -> FileFacts:
    return {"digest": digest(file.content), "mode": file.mode}


def observe(names: Iterable[str]) -> dict[str, FileFacts]:
    return {file.path: summary(file) for file in filter(None, map(_on_disk, names))}


def in_force() -> dict[str, dict[str, str]]:
    return {part: {name: digest(file.content) for name, file in files.items()} for part, files in _copies().items()}
