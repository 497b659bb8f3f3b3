"""What the controller needs to know of a host to plan its containerd."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from .. import paths
from ..system.files import read_text


def gather(asked: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "containerd_files": {path: read_text(path) for path in (paths.CONTAINERD_CONFIG, paths.CONTAINERD_ORIGINAL)}
    }
