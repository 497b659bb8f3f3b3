"""The keys and certificates of a kubelet that joins without kubeadm. The keys never leave the host."""

from __future__ import annotations

import base64
import contextlib
import functools
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .. import paths
from ..clients import kubeconfig, tls
from ..errors import KubeError
from ..model.observed import Record
from ..system import systemd
from ..system.changes import Changes, File
from ..system.commands import run
from ..system.files import read_text, write_link, write_text
from ..system.state import ENROLMENT, exclusive
from ..unknown import UNKNOWN

DISK_DIR = f"{paths.KUBELET_DIR}/credentials"
TMPFS_DIR = "/run/baremetal-kube/credentials"
CLIENT, SERVING = "client", "serving"
KUBECONFIG, SERVING_CERTIFICATE, SERVING_KEY = "kubeconfig", "serving.crt", "serving.key"


def observe() -> dict[str, str]:
    """Return the certificates in use, leaving out one whose key does not fit it."""
    directory = os.path.dirname(os.path.realpath(paths.KUBELET_KUBECONFIG))
    found = {"directory": directory}
    with contextlib.suppress(KubeError):
        config = kubeconfig.load(paths.KUBELET_KUBECONFIG)
        config.tls_context()
        found.update({CLIENT: config.client_certificate_pem, "server": config.server, "ca": config.ca_pem})
    with contextlib.suppress(OSError):
        certificate = f"{directory}/{SERVING_CERTIFICATE}"
        tls.show_files(tls.context(insecure=True), certificate, f"{directory}/{SERVING_KEY}")
        found[SERVING] = read_text(certificate) or ""
    return found


def _new_key_path(directory: str, use: str) -> str:
    return f"{directory}/.new-{use}.key"


@dataclass(frozen=True)
class Subject:
    directory: str
    node_name: str
    serving_names: list[str]


def new_request(key_path: str, node_name: str, names: Sequence[str]) -> str:
    """Make a key, and return its signing request."""
    write_text(key_path, run(["openssl", "genpkey", "-algorithm", "ed25519"]), 0o600, 0o700)
    subject = f"/O=system:nodes/CN=system:node:{node_name}"
    extension = ["-addext", f"subjectAltName={','.join(names)}"] if names else []
    # Its own configuration, since the host's may add extensions.
    settings = "[req]\ndistinguished_name=subject\n[subject]\n"
    command = ["openssl", "req", "-new", "-config", "/dev/stdin", "-key", key_path, "-subj", subject, *extension]
    return run(command, stdin=settings)


def request(asked: Subject, changes: Changes) -> dict[str, str]:
    """Make new keys beside the ones in use, and return a signing request for each."""
    requests = dict.fromkeys((CLIENT, SERVING), UNKNOWN)

    def make(use: str, names: Sequence[str]) -> None:
        requests[use] = new_request(_new_key_path(asked.directory, use), asked.node_name, names)

    with exclusive(changes.check_mode):
        for use, names in ((CLIENT, []), (SERVING, asked.serving_names)):
            changes.do(f"make a new {use} key", functools.partial(make, use, names))
    return requests


@dataclass(frozen=True)
class Issued:
    directory: str
    server: str
    # By use, and the CA.
    certificates: dict[str, str]
    record: Record
    reason: str
    # Whether they only replace those that a reboot has lost. Otherwise the kubelet takes them when it is converged.
    is_after_reboot: bool = False


def install(asked: Issued, changes: Changes) -> None:
    """Put the signed certificates and their keys in use."""
    directory, certificates = asked.directory, asked.certificates

    def write(name: str, text: str) -> None:
        write_text(f"{directory}/{name}", text, 0o600, 0o700)

    def new_key(use: str) -> str:
        return read_text(_new_key_path(directory, use)) or ""

    def replace_all() -> None:
        try:
            for use in (CLIENT, SERVING):
                tls.show(tls.context(insecure=True), certificates[use], new_key(use))
        except OSError:
            raise KubeError("The signed certificates do not fit this host's new keys. Run again.") from None
        if not asked.is_after_reboot:
            state.set("service/kubelet", None)
            state.set(ENROLMENT, asked.record)
        write(SERVING_KEY, new_key(SERVING))
        write(SERVING_CERTIFICATE, certificates[SERVING])
        write(KUBECONFIG, _kubeconfig(asked.server, certificates, new_key(CLIENT)))
        write_link(paths.KUBELET_KUBECONFIG, f"{directory}/{KUBECONFIG}")
        unused = [_new_key_path(directory, use) for use in (CLIENT, SERVING)]
        other = TMPFS_DIR if directory == DISK_DIR else DISK_DIR
        unused += [f"{other}/{name}" for name in (KUBECONFIG, SERVING_CERTIFICATE, SERVING_KEY)]
        for path in filter(os.path.exists, unused):
            os.unlink(path)

    with exclusive(changes.check_mode) as state:
        if not asked.is_after_reboot:
            changes.put(File(paths.CLUSTER_CA, certificates["ca"]))
        written = [f"{directory}/{name}" for name in (KUBECONFIG, SERVING_CERTIFICATE, SERVING_KEY)]
        changes.do(f"install new certificates: {asked.reason}", replace_all, *written)
        if asked.is_after_reboot:
            changes.do("restart kubelet", lambda: systemd.systemctl("restart", "kubelet"), restarts=["kubelet"])


def _kubeconfig(server: str, certificates: Mapping[str, str], key: str) -> str:
    def encoded(text: str) -> str:
        return base64.b64encode(text.encode()).decode()

    cluster = {"server": server, "certificate-authority-data": encoded(certificates["ca"])}
    user = {"client-certificate-data": encoded(certificates[CLIENT]), "client-key-data": encoded(key)}
    document = {
        "apiVersion": "v1",
        "kind": "Config",
        "clusters": [{"name": "default", "cluster": cluster}],
        "users": [{"name": "default", "user": user}],
        "contexts": [{"name": "default", "context": {"cluster": "default", "user": "default"}}],
        "current-context": "default",
    }
    return json.dumps(document, indent=2) + "\n"
