"""Makes a control plane blank for kubeadm, and deletes nothing. Its CAs and its workloads stay where they are."""

from __future__ import annotations

import base64
import errno
import functools
import glob
import os
import shutil
import time
from dataclasses import dataclass, field

from .. import paths
from ..backup.archive import Entry
from ..kubeadm import fence, last_good, manifests, pki, static_pods
from ..model.observed import Rebuild
from ..rollout import guard
from ..system import restore, systemd
from ..system.changes import Changes
from ..system.files import make_directory, replacing, sync_directory
from ..system.machine import require_machine
from ..system.state import ENROLMENT, REBUILD, State, exclusive
from . import seed


@dataclass(frozen=True)
class Clearing:
    machine_id: str
    mark: Rebuild
    # None with an external etcd.
    etcd_directory: str | None
    # Whether the restored data waits on this host.
    is_seed: bool
    # The files of a backup that all control planes have, in base64.
    files: dict[str, str] = field(repr=False)
    entries: dict[str, Entry]


def new_directory() -> str:
    return f"{paths.REPLACED_DIR}/{time.strftime('%Y%m%dT%H%M%SZ', time.gmtime())}"


def clear(asked: Clearing, changes: Changes) -> None:
    require_machine(asked.machine_id)
    aside = new_directory()
    with exclusive(changes.check_mode) as state:
        description = f"stop the control plane, and move its files and etcd's data to {paths.REPLACED_DIR}"
        changes.do(description, functools.partial(_clear, asked, state, aside), paths.REPLACED_DIR)
        for path, encoded in asked.files.items():
            content = base64.b64decode(encoded)
            if _content(path) != content:
                changes.do(f"restore {path}", functools.partial(_put, path, content, asked.entries[path], aside), path)
        if asked.is_seed and asked.etcd_directory:
            changes.do("give etcd the restored data", functools.partial(seed.put_in_use, asked.etcd_directory))


def _clear(asked: Clearing, state: State, aside: str) -> None:
    state.set(REBUILD, asked.mark)
    # It would put the old cluster's files back.
    if restore.manifest():
        guard.remove()
    systemd.systemctl("stop", "kubelet")
    for path in (*map(manifests.path, manifests.COMPONENTS), fence.MANIFEST):
        _move(path, aside)
    static_pods.remove(manifests.COMPONENTS, asked.mark["name"])
    state.set(ENROLMENT, None)
    if asked.etcd_directory and os.path.exists(member := f"{asked.etcd_directory}/member"):
        make_directory(aside + asked.etcd_directory, 0o700)
        try:
            os.rename(member, aside + member)
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
            # On a disk of its own it stays there, since the other may have no room.
            os.rename(member, f"{member}.{os.path.basename(aside)}")
        sync_directory(asked.etcd_directory)
    keys = [key for key in pki.LEAVES.values() if key in asked.files or os.path.exists(key)]
    kubelets = glob.glob(f"{os.path.dirname(paths.KUBELET_CERTIFICATE)}/kubelet-client-*.pem")
    others = (paths.KUBELET_KUBECONFIG, paths.BOOTSTRAP_KUBECONFIG, last_good.PATH, pki.RENEWING)
    for path in (*pki.own_files(keys), *kubelets, *others):
        _move(path, aside)


def _move(path: str, aside: str) -> None:
    if os.path.lexists(path):
        make_directory(os.path.dirname(aside + path), 0o700)
        shutil.move(path, aside + path)


def _content(path: str) -> bytes | None:
    if not os.path.isfile(path):
        return None
    with open(path, "rb") as stream:
        return stream.read()


def _put(path: str, content: bytes, entry: Entry, aside: str) -> None:
    _move(path, aside)
    with replacing(path, entry["mode"]) as stream:
        stream.write(content)
        os.fchown(stream.fileno(), entry["uid"], entry["gid"])
