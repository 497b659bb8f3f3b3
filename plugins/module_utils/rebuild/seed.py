"""Turns a snapshot into the data of a new etcd of one member. That waits beside the live data until all is ready."""

from __future__ import annotations

import os
import secrets
import shutil
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field

from ..backup import archive, cipher, room
from ..binaries.chunks import ChunkedFile, receive
from ..errors import KubeError
from ..kubeadm import command, containers, manifests
from ..kubeadm.command import Document
from ..system.changes import Changes
from ..system.files import make_directory, sync_directory
from ..system.state import exclusive

_STAGE = ".baremetal-restore"
# Clients have seen later revisions than the snapshot's. They list anew only if theirs is gone, and not yet to come.
_REVISIONS = ("--bump-revision=1000000000", "--mark-compacted")


@dataclass(frozen=True)
class Source:
    path: str
    passphrase: str | None = field(repr=False)


@dataclass(frozen=True)
class Seeding:
    source: Source
    # Unless the source is on this host.
    copied: ChunkedFile | None
    size: int
    etcd_directory: str
    documents: Sequence[Document]
    patches: dict[str, str] | None
    timeout: int


def read(source: Source, changes: Changes) -> archive.Contents:
    return archive.read(source.path, source.passphrase, cipher.decrypted)


def prepare(asked: Seeding, changes: Changes) -> None:
    stage = f"{asked.etcd_directory}/{_STAGE}"
    with exclusive(changes.check_mode):
        if not changes.check_mode:
            shutil.rmtree(stage, ignore_errors=True)
        room.require(stage, room.to_restore(asked.size), 0)
        changes.do("restore the snapshot of etcd, beside its present data", lambda: _prepare(asked, stage))


def _prepare(asked: Seeding, stage: str) -> None:
    # Whatever cannot be had is to be known while the old control plane still runs.
    command.validate(asked.documents)
    rendered = manifests.render(asked.documents, manifests.COMPONENTS, asked.patches)
    pods = {part: containers.of_manifest(text) for part, text in rendered.items()}
    containers.pull([pod.image for pod in pods.values()], asked.timeout)
    make_directory(stage, 0o700)
    try:
        with tempfile.NamedTemporaryFile(dir=stage) as snapshot, tempfile.NamedTemporaryFile(dir=stage) as copy:
            if asked.copied:
                receive(asked.copied, copy, "backup")
            path = copy.name if asked.copied else asked.source.path
            archive.read(path, asked.source.passphrase, cipher.decrypted, snapshot)
            snapshot.flush()
            copy.truncate(0)
            # With a new id, the cluster takes no message from a member of the old one.
            flags = [*_REVISIONS, f"--initial-cluster-token={secrets.token_hex(8)}"]
            with containers.isolated():
                containers.restore_snapshot(pods["etcd"], snapshot.name, f"{stage}/data", flags, asked.timeout)
    except (KubeError, OSError):
        shutil.rmtree(stage)
        raise


def put_in_use(etcd_directory: str) -> None:
    os.rename(f"{etcd_directory}/{_STAGE}/data/member", f"{etcd_directory}/member")
    shutil.rmtree(f"{etcd_directory}/{_STAGE}")
    sync_directory(etcd_directory)
