"""Shares the control plane's certificates and encryption keys with one that is about to join."""

from __future__ import annotations

from dataclasses import dataclass

from ..system.changes import Changes
from ..system.state import ENROLMENT, State
from . import applied, command, ring


@dataclass(frozen=True)
class Upload:
    certificate_key: str
    timeout: int


def upload(asked: Upload, changes: Changes) -> list[ring.Key]:
    """kubeadm encrypts them with the key, and the cluster deletes them two hours after the latest upload.

    Return the encryption keys, which cannot go through the cluster.
    """
    changes.secrets.append(asked.certificate_key)

    def run() -> None:
        record, cluster = State().get(ENROLMENT), applied.in_cluster(asked.timeout)
        place = record["address"], record["port"], record["name"]
        init = command.init_configuration(cluster, *place, certificateKey=asked.certificate_key)
        arguments = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
        command.kubeadm(arguments, [init, cluster])

    changes.do("upload the control plane's certificates, encrypted, for two hours", run)
    return ring.load() or []
