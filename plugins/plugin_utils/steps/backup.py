"""The steps of the playbook `backup`."""

from __future__ import annotations

import os
import tempfile

from ansible import constants
from ansible.utils.display import Display

from ...module_utils.backup import archive, pieces, rehearsal, store
from ...module_utils.errors import KubeError
from ...module_utils.kubeadm.enrolment import DONE
from ...module_utils.system.files import replacing
from .. import decryption, job_disk, slots
from ..action import Action
from ..bundle.delivery import PIECE
from ..plan import control_plane, machine
from ..plan.cluster import CONTROL_PLANES, rivals
from ..task import Result

_FOR_ETCD = "etcd's snapshot to be written"


def choose(action: Action) -> Result:
    """Return the control plane that takes it: the first whose API server works, else any."""
    hosts, path = action.group(CONTROL_PLANES), action.settings.backup_path
    answers = {host: found for host in action.batch if (found := slots.ENROLMENT.find(host))}
    answers, strangers = machine.without_strangers(answers, map(action.claim_of, hosts))
    action.changes.warnings += strangers.values()
    members = [host for host, found in answers.items() if (found["record"] or {}).get("phase") == DONE]
    if not members:
        action.findings.problem("No control plane answers that the collection has set up or adopted.")
    for problem in rivals(hosts, answers):
        action.findings.problem(problem)
    host = min(members, key=lambda host: answers[host].get("api_is_down", False), default=None)
    if path and host:
        with action.findings.about("kube_backup_path"):
            job_disk.require_lasting(path)
            _check_target(path, action.settings.backup_passphrase, answers[host]["ca_hashes"])
    action.findings.stop_if_any("This backup")
    assert host
    if answers[host].get("api_is_down"):
        action.changes.warn(f"No API server is healthy, so the etcd of {host} may lack the latest writes.")
    if not path:
        action.changes.warn(f"kube_backup_path is not set, so the backup stays on {host} alone.")
    return {"host": host}


def _check_target(path: str, passphrase: str | None, ca_hashes: list[str]) -> None:
    directory = path if os.path.isdir(path) else os.path.dirname(path)
    job_disk.require_writable(directory)
    if os.path.exists(path) and not os.path.isdir(path):
        rule = "Only an earlier backup of this cluster is replaced. Move it away, or give another path."
        try:
            found = archive.read(path, passphrase, decryption.decrypted)
        except KubeError as error:
            raise KubeError(f"{error} {rule}") from None
        if not found.manifest or not set(found.ca_hashes) & set(ca_hashes):
            raise KubeError(f"{path} is {'of another cluster' if found.manifest else 'a bare snapshot'}. {rule}")


def take(action: Action) -> Result:
    return {"path": action.call(store.take, control_plane.backup_policy(action.settings), _FOR_ETCD)}


def prove(action: Action) -> Result:
    if action.check_mode:
        return {}
    settings = action.settings
    asked = rehearsal.Rehearsal(action.args["path"], settings.backup_passphrase, settings.control_plane_timeout)
    objects = action.call(rehearsal.prove, asked, "the rehearsal to read every object (kube_control_plane_timeout)")
    proof = "Its checksums hold." if objects is None else f"An API server read {objects} objects from it."
    Display().display(f"{action.args['host']} has the backup {asked.path}. {proof}")
    return {"objects": objects}


def fetch(action: Action) -> Result:
    source, path = action.args["path"], action.settings.backup_path
    if not path:
        return {}
    target = os.path.join(path, os.path.basename(source)) if os.path.isdir(path) else path
    action.changes.do(f"fetch the backup to {path}", lambda: _fetch(action, source, os.path.realpath(target)), path)
    return {"path": target}


def _fetch(action: Action, source: str, target: str) -> None:
    """An earlier file is replaced only by one that has been read back."""
    remote = action.remote_path("piece")
    with (
        replacing(target, 0o600, 0o700) as whole,
        tempfile.TemporaryDirectory(dir=constants.DEFAULT_LOCAL_TMP) as scratch,
    ):
        size = 1
        while (offset := whole.tell()) < size:
            size = action.call(pieces.cut, pieces.Piece(source, offset, PIECE, remote))
            action.fetch(remote, f"{scratch}/piece")
            with open(f"{scratch}/piece", "rb") as piece:
                whole.writelines(iter(lambda: piece.read(1 << 20), b""))
            if whole.tell() != min(size, offset + PIECE):
                raise KubeError(f"A part of {source} was lost on its way to the controller. Run again.")
        whole.flush()
        archive.read(whole.name, action.settings.backup_passphrase, decryption.decrypted)
