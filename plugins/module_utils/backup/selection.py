"""Chooses the files that a blank host needs to become this control plane."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator

from .. import paths
from ..kubeadm import containers, manifests
from ..system.files import TEMPORARY_SUFFIX
from .archive import MOST_FILE_BYTES

# kubeadm mounts the distribution's trust stores and plugins, and keeps copies of etcd's data from an upgrade.
_NOT_OURS = re.compile(
    rf"/etc/(ssl/certs|pki|pki/ca-trust|pki/tls/certs)|.*/ca-certificates|/usr/libexec/.*|{paths.KUBERNETES_DIR}/tmp"
)
_LOG_FLAGS = ("--audit-log-path=", "--log-file=")
# Of a file that lies beside others, and that no flag names.
_LARGEST = 1 << 20


def choose(more: Iterable[str]) -> tuple[list[str], list[str]]:
    """Return the files to keep, and those that are too large. `more` has directories to keep too."""
    named: list[str] = []
    logs: list[str] = []
    roots = [paths.KUBERNETES_DIR, *more]
    for container in map(containers.of_manifest, manifests.live().values()):
        roots += [mount.source for mount in container.mounts if mount.read_only]
        for word in container.command:
            inside = re.findall(r"(?<=[=,])/[^,:]*", word)
            found = filter(None, map(container.on_host, inside))
            (logs if word.startswith(_LOG_FLAGS) else named).extend(found)
    # Logs that were rotated have a time after their name.
    stems = tuple(os.path.splitext(path)[0] for path in logs)
    beside = {path for root in roots for path in _below(root) if not _is_log(path, stems)}
    kept, left_out, room = [], [], MOST_FILE_BYTES
    for path in filter(os.path.isfile, dict.fromkeys([*named, *sorted(beside, key=_priority)])):
        size = os.path.getsize(path)
        if size <= (room if path in named else min(room, _LARGEST)):
            kept.append(path)
            room -= size
        else:
            left_out.append(path)
    return kept, left_out


def _is_log(path: str, stems: tuple[str, ...]) -> bool:
    return any(re.fullmatch(rf"{re.escape(stem)}(-\d{{4}}-[\dT.-]+)?(\.\w+)?(\.gz)?", path) for stem in stems) and not (
        path.endswith((".yaml", ".yml", ".json"))
    )


def _priority(path: str) -> tuple[bool, int]:
    return not path.startswith(paths.PKI_DIR), os.path.getsize(path)


def _below(root: str) -> Iterator[str]:
    if os.path.isfile(root):
        yield root
    for directory, subdirectories, names in os.walk(root):
        if _NOT_OURS.fullmatch(directory):
            subdirectories.clear()
        else:
            found = (f"{directory}/{name}" for name in names if not name.endswith(TEMPORARY_SUFFIX))
            yield from filter(os.path.isfile, found)
