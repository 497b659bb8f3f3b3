"""The archive of `diagnose`: a gzipped tar file whose first member is its manifest."""

from __future__ import annotations

import io
import json
import os
import secrets
import tarfile
import zlib
from collections.abc import Iterable, Mapping
from datetime import datetime
from typing import Any
from urllib.parse import quote

from ...module_utils.errors import KubeError
from ...module_utils.system.files import replacing
from .. import job_disk

FORMAT, KIND, MANIFEST = 1, "diagnosis", "manifest.json"
# In bytes of text, before compression.
ALL_HOSTS, ONE_HOST, CLUSTER = 256 << 20, 8 << 20, 4 << 20
_WORKERS_IN_A_CONTROL_PLANE = 8
_LARGEST_MANIFEST = 64 << 20


def share(hosts: int, control_planes: int, is_control_plane: bool) -> int:
    """Return how many bytes a host may bring."""
    parts = hosts + control_planes * (_WORKERS_IN_A_CONTROL_PLANE - 1)
    return min(ONE_HOST, ALL_HOSTS * (_WORKERS_IN_A_CONTROL_PLANE if is_control_plane else 1) // parts)


def safe_name(*steps: str) -> str:
    """Neither a host's name nor its answer can place a member outside the directory that it is unpacked in."""
    return "/".join(quote(step, safe=":@+") if step.strip(".") else "_" for step in steps)


def check_target(path: str) -> None:
    real = os.path.realpath(path)
    directory = real if os.path.isdir(real) else os.path.dirname(real)
    job_disk.require_writable(directory)
    if os.path.exists(real) and not os.path.isdir(real) and not _is_ours(real):
        raise KubeError(f"{path} exists, and is no earlier archive of diagnose. Move it away, or give another path.")


def _is_ours(path: str) -> bool:
    if not os.path.isfile(path):
        return False
    try:
        with tarfile.open(path, "r:gz") as archive:
            first = archive.next()
            stream = first and first.name == MANIFEST and archive.extractfile(first)
            manifest = json.loads(stream.read(_LARGEST_MANIFEST)) if stream else None
    except (OSError, EOFError, ValueError, KeyError, tarfile.TarError, zlib.error):
        return False
    return isinstance(manifest, dict) and (manifest.get("kind"), manifest.get("format")) == (KIND, FORMAT)


def target(path: str, now: datetime) -> str:
    name = f"diagnose-{now:%Y%m%dT%H%M%SZ}-{secrets.token_hex(3)}.tar.gz"
    return os.path.join(path, name) if os.path.isdir(path) else path


def write(path: str, now: datetime, manifest: Mapping[str, Any], members: Iterable[tuple[str, str]]) -> None:
    """It holds one member in memory at a time."""
    whole = {"format": FORMAT, "kind": KIND, "created": f"{now:%Y-%m-%dT%H:%M:%SZ}", **manifest}
    with (
        replacing(os.path.realpath(path), 0o600, 0o700) as stream,
        tarfile.open("diagnose.tar", "w:gz", stream, compresslevel=6) as archive,
    ):

        def add(name: str, text: str) -> None:
            member, content = tarfile.TarInfo(name), text.encode(errors="replace")
            member.size, member.mode, member.mtime = len(content), 0o600, int(now.timestamp())
            archive.addfile(member, io.BytesIO(content))

        add(MANIFEST, json.dumps(whole, indent=2) + "\n")
        for name, text in members:
            add(name, text)
