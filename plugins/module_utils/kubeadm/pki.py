"""The certificates that kubeadm issues to a control plane, and when they are due."""

from __future__ import annotations

import contextlib
import glob
import os
import time
from collections.abc import Container, Iterator

from .. import paths
from ..clients import kubeconfig
from ..errors import KubeError
from ..system.files import read_text
from ..x509 import Certificate

_DAY = 86400
KUBECONFIGS = tuple(
    f"{paths.KUBERNETES_DIR}/{name}.conf" for name in ("admin", "super-admin", "controller-manager", "scheduler")
)
_BY_AUTHORITY = {
    "ca": ("apiserver", "apiserver-kubelet-client"),
    "front-proxy-ca": ("front-proxy-client",),
    "etcd/ca": ("apiserver-etcd-client", "etcd/healthcheck-client", "etcd/peer", "etcd/server"),
}
CA_KEY, ETCD_CA_KEY = f"{paths.PKI_DIR}/ca.key", f"{paths.PKI_DIR}/etcd/ca.key"
# Each with the key of its CA.
LEAVES = {
    **{f"{paths.PKI_DIR}/{name}.crt": f"{paths.PKI_DIR}/{ca}.key" for ca, own in _BY_AUTHORITY.items() for name in own},
    **dict.fromkeys(KUBECONFIGS, CA_KEY),
}
# It is there from a renewal until the components have restarted.
RENEWING = f"{paths.UPKEEP_DIR}/renewing"


def end(path: str) -> float:
    """Return when the certificate in a PEM file or a kubeconfig ends."""
    pem = kubeconfig.load(path).client_certificate_pem if path.endswith(".conf") else read_text(path) or ""
    return Certificate(pem).not_after.timestamp()


def own_files(present: Container[str]) -> Iterator[str]:
    """The files that kubeadm can make anew for a host, if these are there."""
    for path in (path for path, key in LEAVES.items() if key in present):
        yield from (path, path.removesuffix(".crt") + ".key") if path.endswith(".crt") else (path,)


def ends() -> dict[str, float]:
    """Of the certificates that this host can renew."""
    found = {}
    for path in (path for path, key in LEAVES.items() if os.path.exists(key)):
        with contextlib.suppress(KubeError):
            found[path] = end(path)
    return found


def due(days: int) -> list[str]:
    """A short-lived certificate is due after half of its life, or it would be due again at once.

    Its life is counted from its file, since kubeadm dates it back to the start of its CA.
    """
    now, is_unfinished = time.time(), os.path.exists(RENEWING)
    return [
        path
        for path, last in ends().items()
        if is_unfinished or last - now < max(0, min(days * _DAY, (last - os.path.getmtime(path)) / 2))
    ]


def expired() -> list[str]:
    """With the kubelet's, which it cannot renew once it has ended."""
    found = ends()
    with contextlib.suppress(KubeError):
        found[paths.KUBELET_KUBECONFIG] = end(paths.KUBELET_KUBECONFIG)
    return [path for path, last in found.items() if last < time.time()]


def last_days() -> dict[str, str]:
    """Return the day on which each of the node's certificates expires."""
    patterns = (
        f"{paths.PKI_DIR}/*.crt",
        f"{paths.PKI_DIR}/etcd/*.crt",
        *KUBECONFIGS,
        f"{paths.KUBELET_DIR}/pki/kubelet-*-current.pem",
        f"{os.path.dirname(os.path.realpath(paths.KUBELET_KUBECONFIG))}/serving.crt",
    )
    days = {}
    for path in (path for pattern in patterns for path in sorted(glob.glob(pattern))):
        with contextlib.suppress(KubeError):
            days[path] = time.strftime("%Y-%m-%d", time.gmtime(end(path)))
    return days
