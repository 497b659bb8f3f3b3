"""Has the cluster sign a user's certificate, and tells beforehand how long one can last."""

from __future__ import annotations

import time
from dataclasses import dataclass

from .. import paths
from ..clients.patient import PatientClient
from ..kubelet.effective import seconds
from ..system.changes import Changes
from ..x509 import certificates
from . import csr_api, trust

DURATION_FLAG = "--cluster-signing-duration"
_DEFAULT_DURATION = "8760h"
# The API takes no other lifetimes, in seconds.
SHORTEST, _LONGEST = 600, 2**31 - 1


@dataclass(frozen=True)
class Signer:
    ca_pem: str
    # Seconds since the epoch, by the control plane's clock.
    now: float
    ca_end: float
    longest: float


@dataclass(frozen=True)
class Signing:
    request: str
    end: float
    timeout: int


def signer(asked: None, changes: Changes) -> Signer:
    """Any controller manager may be the leader, so the shortest of their durations counts."""
    client = PatientClient.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    query = {"labelSelector": "component=kube-controller-manager,tier=control-plane"}
    pods = client.get("/api/v1/namespaces/kube-system/pods", query)["items"]
    given = [_duration(pod["spec"]["containers"][0]) for pod in pods] or [_DEFAULT_DURATION]
    authority = trust.published_ca(client)
    end = max(certificate.not_after.timestamp() for certificate in certificates(authority))
    return Signer(authority, time.time(), end, min(_LONGEST, *(seconds(text) or 0 for text in given)))


def _duration(container: dict[str, list[str]]) -> str:
    words = [
        part for word in (*container.get("command", ()), *container.get("args", ())) for part in word.split("=", 1)
    ]
    given = [value for flag, value in zip(words, words[1:]) if flag == DURATION_FLAG]
    return given[-1] if given else _DEFAULT_DURATION


def sign(asked: Signing, changes: Changes) -> str:
    client = PatientClient.from_kubeconfig(paths.ADMIN_KUBECONFIG)
    return csr_api.signed(client, csr_api.USER, asked.request, int(asked.end - time.time()), asked.timeout)
