"""Replaces the client certificate of a kubelet that kubeadm joined. A kubelet renews its own only while it is valid."""

from __future__ import annotations

import os
import re
import secrets
import tempfile
import time

from .. import paths
from ..errors import KubeError
from ..identity.credentials import new_request
from ..kubelet.health import require_alive
from ..system import service, systemd
from ..system.changes import Changes
from ..system.commands import run
from ..system.files import read_text, write_link, write_text
from ..system.state import exclusive
from ..unknown import UNKNOWN
from . import pki

_DIRECTORY = os.path.dirname(paths.KUBELET_CERTIFICATE)
_NEW_KEY = f"{_DIRECTORY}/.new-client.key"
_EXTENSIONS = "keyUsage=critical,digitalSignature\nextendedKeyUsage=clientAuth\nbasicConstraints=critical,CA:FALSE\n"
_START = 60


def request(node_name: str, changes: Changes) -> str:
    changes.do("make a new key for the kubelet", None)
    return UNKNOWN if changes.check_mode else new_request(_NEW_KEY, node_name, [])


def sign(pem: str, changes: Changes) -> str:
    """On a control plane. It needs no API server, and no controller manager."""
    if not os.path.exists(pki.CA_KEY):
        raise KubeError(f"A kubelet's certificate has expired, and {pki.CA_KEY} is not there to sign another.")
    if changes.check_mode:
        return UNKNOWN
    with tempfile.NamedTemporaryFile("w", encoding="ascii", dir="/dev/shm") as extensions:
        extensions.write(_EXTENSIONS)
        extensions.flush()
        signer = ["-CA", paths.CLUSTER_CA, "-CAkey", pki.CA_KEY, "-set_serial", str(secrets.randbits(63))]
        return run(["openssl", "x509", "-req", *signer, "-days", "365", "-extfile", extensions.name], stdin=pem)


def install(pem: str, changes: Changes) -> None:
    def put_in_use() -> None:
        _store(pem)
        systemd.systemctl("restart", "kubelet")
        service.verify("kubelet", lambda unit: require_alive(), _START)

    with exclusive(changes.check_mode):
        changes.do("replace the kubelet's certificate, which has expired", put_in_use, restarts=["kubelet"])


def replace_here(node_name: str) -> None:
    _store(sign(new_request(_NEW_KEY, node_name, []), Changes(check_mode=False)))


def _store(pem: str) -> None:
    """As the kubelet keeps it, so that it goes on renewing by itself."""
    path = f"{_DIRECTORY}/kubelet-client-{time.strftime('%Y-%m-%d-%H-%M-%S')}.pem"
    write_text(path, pem + (read_text(_NEW_KEY) or ""), 0o600)
    write_link(paths.KUBELET_CERTIFICATE, path)
    text = read_text(paths.KUBELET_KUBECONFIG) or ""
    linked = re.sub(r"(?m)^( *client-(?:certificate|key))-data: .*", rf"\1: {paths.KUBELET_CERTIFICATE}", text)
    write_text(paths.KUBELET_KUBECONFIG, linked, 0o600)
    os.unlink(_NEW_KEY)
