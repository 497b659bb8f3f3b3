"""The control plane's files from before a change. They are on disk, so that they outlive a power cut."""

from __future__ import annotations

import contextlib
import json
import os
import stat
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass

from .. import paths
from ..errors import KubeError
from ..system.changes import File
from ..system.files import read_text, write_text

FORMAT = 1
# Not among the manifests, where the kubelet would load it. It may hold a key, and a reset empties this directory.
PATH = f"{paths.KUBERNETES_DIR}/baremetal-last-good.json"


@dataclass(frozen=True)
class Kept:
    """One part while it worked: the digest of its settings, and its files."""

    settings: str
    files: Sequence[File]


def snapshot(settings: str, files: Sequence[str]) -> Kept:
    present = filter(os.path.exists, files)
    return Kept(settings, [File(path, read_text(path), stat.S_IMODE(os.stat(path).st_mode)) for path in present])


def load() -> dict[str, Kept]:
    text = read_text(PATH)
    if text is None:
        return {}
    try:
        found = json.loads(text)
        if found["format"] != FORMAT:
            raise KubeError(f"{PATH} has format {found['format']}, from a newer release. Upgrade the collection.")
        return {
            part: Kept(kept["settings"], [File(**file) for file in kept["files"]])
            for part, kept in found["parts"].items()
        }
    except (ValueError, KeyError, TypeError, AttributeError):
        raise KubeError(f"{PATH} is damaged. Remove it; the run then has no earlier files to go back to.") from None


def save(kept: Mapping[str, Kept]) -> None:
    if kept:
        parts = {part: asdict(found) for part, found in kept.items()}
        write_text(PATH, json.dumps({"format": FORMAT, "parts": parts}) + "\n", 0o600)
    else:
        with contextlib.suppress(FileNotFoundError):
            os.unlink(PATH)
