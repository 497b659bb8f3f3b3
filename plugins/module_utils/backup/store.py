"""Takes a backup on a control plane, and keeps the newest ones there."""

from __future__ import annotations

import contextlib
import glob
import hashlib
import os
import re
import stat
import time
from collections.abc import Iterator
from dataclasses import dataclass, field

from .. import paths
from ..errors import KubeError, some_of
from ..kubeadm import applied, etcd, manifests, snapshot
from ..kubeadm.enrolment import DONE, recorded
from ..system import outcome
from ..system.changes import Changes
from ..system.files import TEMPORARY_SUFFIX, read_text, replacing
from ..system.state import State, locked
from ..unknown import UNKNOWN
from ..x509 import certificates
from . import archive, cipher, room, selection

_LOCK = "/run/baremetal-kube-backup.lock"
_SUFFIX, _ENCRYPTED = ".tar.gz", ".enc"


@dataclass(frozen=True)
class Policy:
    directory: str
    keep: int
    # Those that may hold patches for kubeadm.
    more_directories: list[str]
    passphrase: str | None = field(repr=False)


def alone() -> contextlib.AbstractContextManager[None]:
    return locked(_LOCK, "another backup to end on this host")


def take(policy: Policy, changes: Changes) -> str:
    """Return its path."""
    if not etcd.is_stacked():
        changes.warn("etcd is external, so the backup has the PKI and the files, and none of the cluster's objects.")
    changes.do(f"take a backup into {policy.directory}", None, policy.directory)
    if changes.check_mode:
        return UNKNOWN
    with alone(), outcome.noted(outcome.BACKUP):
        path = _write(policy, changes)
        for old in [each for each in _stored(policy.directory) if each != path][policy.keep - 1 :]:
            os.unlink(old)
    return path


def _prefix() -> str:
    """Backups of an earlier cluster, or of another host in a shared directory, are never removed."""
    record = recorded(State())
    if not record or record["phase"] != DONE or "kube-apiserver" not in manifests.live():
        raise KubeError("This host is not a control plane that the collection has set up or adopted.")
    return f"{_ca_hashes()[0].partition(':')[2][:10]}-{record['name']}-"


def _ca_hashes() -> list[str]:
    if found := [certificate.pin for certificate in certificates(read_text(paths.CLUSTER_CA) or "")]:
        return found
    raise KubeError(f"{paths.CLUSTER_CA} holds no certificate.")


def _stored(directory: str) -> list[str]:
    """Return the newest first."""
    own = re.compile(rf"{re.escape(_prefix())}\d{{8}}T\d{{6}}Z{re.escape(_SUFFIX)}({re.escape(_ENCRYPTED)})?")
    return [f"{directory}/{name}" for name in sorted(filter(own.fullmatch, os.listdir(directory)), reverse=True)]


def _write(policy: Policy, changes: Changes) -> str:
    now, prefix, record = time.gmtime(), _prefix(), recorded(State())
    assert record
    for leftover in glob.glob(f"{glob.escape(f'{policy.directory}/.{prefix}')}*{TEMPORARY_SUFFIX}"):
        os.unlink(leftover)
    chosen, left_out = selection.choose(policy.more_directories)
    if left_out:
        changes.warn(f"The backup lacks {some_of(left_out)}, for their size.")
    files = {path: _content(path) for path in chosen}
    manifest: archive.Manifest = {
        "format": archive.FORMAT,
        "created": time.strftime("%Y-%m-%dT%H:%M:%SZ", now),
        "node": record["name"],
        "kubernetes": str(manifests.version_of(manifests.live()["kube-apiserver"]) or record["version"]),
        "ca_hashes": _ca_hashes(),
        "configuration": _configuration(),
        "parts": record["parts"],
        "etcd": None,
        "files": {path: _entry(path, content) for path, content in files.items()},
        "left_out": left_out,
    }
    pieces: Iterator[bytes] = iter(())
    if etcd.is_stacked():
        size, pieces = snapshot.begin()
        manifest["etcd"] = {"version": etcd.local().status().version, "size": size}
        pieces = room.watched(pieces, policy.directory, size)
    ending = _SUFFIX + _ENCRYPTED if policy.passphrase else _SUFFIX
    path = f"{policy.directory}/{prefix}{time.strftime('%Y%m%dT%H%M%SZ', now)}{ending}"
    with replacing(path, 0o600, 0o700) as target, cipher.encrypting(target, policy.passphrase) as stream:
        archive.write(stream, manifest, files, pieces)
    return path


def _content(path: str) -> bytes:
    with open(path, "rb") as stream:
        return stream.read()


def _entry(path: str, content: bytes) -> archive.Entry:
    status, sha256 = os.stat(path), hashlib.sha256(content).hexdigest()
    return {"sha256": sha256, "mode": stat.S_IMODE(status.st_mode), "uid": status.st_uid, "gid": status.st_gid}


def _configuration() -> str:
    try:
        return applied.in_cluster(timeout=0)
    except KubeError:
        if text := applied.on_host():
            return text
        raise
