"""The steps that rebuild control planes: all of them in a restore, or those that etcd has removed."""

from __future__ import annotations

import os

from ansible import constants

from ...module_utils.backup import archive
from ...module_utils.binaries.chunks import ChunkedFile
from ...module_utils.binaries.download import sha256_of
from ...module_utils.rebuild import absent, aside, seed
from .. import decryption, slots
from ..action import Action
from ..bundle import delivery
from ..plan import membership, restoring, slices
from ..plan.cluster import CONTROL_PLANES
from ..task import Result


def intent(action: Action) -> Result:
    """Return the host on which the backup is read."""
    slices.require_whole("restore", action.sliced)
    settings, findings = action.settings, action.findings
    if not settings.restore_path:
        findings.problem("kube_restore_path is not set. Name the backup; there is no default.")
    elif settings.restore_host and not settings.restore_path.startswith("/"):
        findings.problem(
            f"kube_restore_path: {settings.restore_path} is on {settings.restore_host}, so give an absolute path."
        )
    if settings.restore_host and settings.restore_host not in action.group(CONTROL_PLANES):
        findings.problem(f"kube_restore_host: {settings.restore_host} is not in {CONTROL_PLANES}.")
    if not settings.restore_confirm and not action.check_mode:
        findings.problem(
            "kube_restore_confirm is not true. A restore takes the cluster back to the time of its backup."
        )
    findings.stop_if_any("This restore")
    return {"host": settings.restore_host or action.host}


def _source(action: Action) -> seed.Source:
    settings, path = action.settings, str(action.settings.restore_path)
    return seed.Source(
        path if settings.restore_host else os.path.abspath(os.path.expanduser(path)), settings.backup_passphrase
    )


def read(action: Action) -> None:
    source, found = _source(action), None
    with action.findings.about("kube_restore_path"):
        if action.settings.restore_host:
            found = action.call(seed.read, source, "the backup to be read")
        else:
            found = archive.read(source.path, source.passphrase, decryption.decrypted)
    action.findings.stop_if_any("This restore")
    assert found
    if not found.size:
        action.changes.warn("etcd is external, so the restore leaves the cluster's objects as they are there.")
    slots.BACKUP.add(found, slots.ACROSS_PROBES)


def prepare(action: Action) -> None:
    """On the host that begins the restored cluster."""
    backup, source, copied = slots.BACKUP.get(slots.ACROSS_PROBES), _source(action), None
    if not (directory := membership.etcd_directory(action.documents)):
        return
    if not (action.check_mode or action.settings.restore_host):
        with open(source.path, "rb") as stream:
            sha256 = sha256_of(stream)
            stream.seek(0)
            parts = enumerate(delivery.pieces(stream, constants.DEFAULT_LOCAL_TMP))
            chunks = [action.send(piece, str(number)) for number, piece in parts]
        copied = ChunkedFile(path="file", sha256=sha256, chunks=chunks)
    timeout, documents = action.settings.download_timeout, action.desired.for_phases()
    asked = seed.Seeding(source, copied, backup.size, directory, documents, action.documents.patches.files, timeout)
    action.call(seed.prepare, asked, "the images, and the snapshot to be restored (kube_download_timeout)")


def set_aside(action: Action) -> None:
    node, is_restore = action.node, action.flow == "restore"
    backup = restoring.shared_files(slots.BACKUP.get(slots.ACROSS_PROBES)) if is_restore else archive.Contents([], 0)
    assert node.enrolment["rebuild"]
    asked = aside.Clearing(
        machine_id=node.host["machine_id"],
        mark=node.enrolment["rebuild"],
        etcd_directory=membership.etcd_directory(action.documents),
        is_seed=node.spec.first,
        files=backup.files,
        entries=backup.manifest["files"] if backup.manifest else {},
    )
    action.call(aside.clear, asked, "its control plane to stop")


def tell_cluster(action: Action) -> None:
    nodes, is_restore = action.plans().values(), action.flow == "restore"
    names, shares = [node.name for node in nodes if node.is_rebuilt], any(node.reads_nodes for node in nodes)
    action.call(absent.tell, absent.Absence(names, is_restore, shares, action.settings.join_timeout), "the API server")
