"""Shares the control plane's certificates with one that is about to join."""

from __future__ import annotations

from typing import Any

from ..system.changes import Changes
from ..system.state import ENROLMENT, State
from . import applied, command


def upload(params: dict[str, Any], changes: Changes) -> None:
    """kubeadm encrypts them with the key, and the cluster deletes them two hours after the latest upload."""

    def run() -> None:
        record, cluster = State().get(ENROLMENT), applied.in_cluster(params["timeout"])
        place = record["address"], record["port"], record["name"]
        init = command.init_configuration(cluster, *place, certificateKey=params["certificate_key"])
        arguments = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
        command.kubeadm(arguments, [init, cluster])

    changes.do("upload the control plane's certificates, encrypted, for two hours", run)
