"""The names in the API server's certificate. Those of former endpoints stay, as kubeconfigs elsewhere may hold them."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Sequence

from .. import paths
from ..errors import KubeError
from ..system.files import read_text, write_text
from ..system.state import FORMER, State
from ..x509 import Certificate
from . import command, pki
from .command import Document

FILES = (f"{paths.PKI_DIR}/apiserver.key", f"{paths.PKI_DIR}/apiserver.crt")


def has(name: str) -> bool:
    return name in (each.partition(":")[2] for each in Certificate(read_text(FILES[1]) or "").alternative_names)


def with_former(documents: Sequence[Document], **fields: str) -> list[Document]:
    def changed(cluster: Document) -> Document:
        server = cluster.get("apiServer") or {}
        names = [*(server.get("certSANs") or ()), *(State().get(FORMER) or ())]
        return {**cluster, "apiServer": {**server, "certSANs": list(dict.fromkeys(names))}, **fields}

    return [changed(each) if each["kind"] == "ClusterConfiguration" else each for each in documents]


def require_signer(name: str) -> None:
    if not os.path.exists(pki.CA_KEY):
        raise KubeError(f"{FILES[1]} lacks the name {name}, and {pki.CA_KEY} is not there. Have your CA add it.")


def issue(documents: Sequence[Document]) -> None:
    """The API server is at no time without a certificate, and takes the new one while it runs."""
    with tempfile.TemporaryDirectory(dir="/dev/shm", prefix=".kubeadm-") as directory:
        for path in (paths.CLUSTER_CA, pki.CA_KEY):
            os.symlink(path, f"{directory}/{os.path.basename(path)}")
        command.kubeadm(["init", "phase", "certs", "apiserver"], with_former(documents, certificatesDir=directory))
        for path, mode in zip(FILES, (0o600, 0o644)):
            write_text(path, read_text(f"{directory}/{os.path.basename(path)}") or "", mode)
