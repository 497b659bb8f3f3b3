"""Shares the control plane's certificates with one that is about to join."""

from __future__ import annotations

import re
from typing import Any

from .. import paths
from ..api.client import Client
from ..system.changes import Changes
from ..system.state import ENROLMENT, State
from . import applied, command


def upload(params: dict[str, Any], changes: Changes) -> None:
    """kubeadm encrypts them with the key, and the cluster deletes them after two hours."""

    def run() -> None:
        configuration = applied.in_cluster(Client.from_kubeconfig(paths.ADMIN_KUBECONFIG))
        init = {
            "apiVersion": re.findall(r"(?m)^apiVersion: (\S+)", configuration)[0],
            "kind": "InitConfiguration",
            "certificateKey": params["certificate_key"],
            "localAPIEndpoint": {"advertiseAddress": State().get(ENROLMENT)["address"]},
            "nodeRegistration": {"criSocket": f"unix://{paths.CONTAINERD_SOCKET}"},
        }
        arguments = ["init", "phase", "upload-certs", "--upload-certs", "--skip-certificate-key-print"]
        command.kubeadm(arguments, [init, configuration])

    changes.do("upload the control plane's certificates, encrypted, for two hours", run)
