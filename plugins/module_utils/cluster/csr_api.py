"""Has the cluster sign a node's or a user's requests."""

from __future__ import annotations

import base64
import secrets
from dataclasses import dataclass

from ..clients.client import Client, Json, ignoring
from ..clients.kubeconfig import Credential
from ..clients.patient import PatientClient
from ..errors import KubeError
from ..identity.credentials import CLIENT, SERVING
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..unknown import UNKNOWN
from . import trust

PATH = "/apis/certificates.k8s.io/v1/certificatesigningrequests"
SERVING_SIGNER = "kubernetes.io/kubelet-serving"
USER = "user's"
_SIGNERS = {
    CLIENT: ("kubernetes.io/kube-apiserver-client-kubelet", "client auth"),
    SERVING: (SERVING_SIGNER, "server auth"),
    USER: ("kubernetes.io/kube-apiserver-client", "client auth"),
}


def approve(client: Client, request: Json) -> None:
    condition = {"type": "Approved", "status": "True", "reason": "MatchesInventory", "message": "By baremetal.kube"}
    path = f"{PATH}/{request['metadata']['name']}/approval"
    # Another approver, such as kube-controller-manager, may have decided first.
    with ignoring(409):
        client.replace(path, {**request, "status": {"conditions": [condition]}})


@dataclass(frozen=True)
class Signing:
    kubeconfig: Credential
    # By use.
    requests: dict[str, str]
    ttl: int
    timeout: int


def sign(asked: Signing, changes: Changes) -> dict[str, str]:
    """Return the certificates by use, and the CA. The controller has checked the requests against the inventory."""
    certificates = dict.fromkeys((CLIENT, SERVING, "ca"), UNKNOWN)

    def sign_all() -> None:
        client = PatientClient.from_kubeconfig(asked.kubeconfig)
        certificates["ca"] = trust.published_ca(client)
        for use, pem in asked.requests.items():
            certificates[use] = signed(client, use, pem, asked.ttl, asked.timeout)

    changes.do("have the cluster sign the kubelet's certificates", sign_all)
    return certificates


def signed(client: Client, use: str, pem: str, ttl: int, timeout: float) -> str:
    signer, usage = _SIGNERS[use]
    spec = {
        "request": base64.b64encode(pem.encode()).decode(),
        "signerName": signer,
        "usages": ["digital signature", usage],
        "expirationSeconds": ttl,
    }
    # With a name from the server, a repeated try would leave a second request behind.
    name = f"baremetal-kube-{secrets.token_hex(8)}"
    path = f"{PATH}/{name}"
    with ignoring(409):
        client.create(PATH, {"metadata": {"name": name}, "spec": spec})

    def certificate() -> str:
        status = client.get(path)["status"]
        for condition in status.get("conditions", []):
            if condition["type"] in ("Denied", "Failed"):
                raise KubeError(f"The cluster refuses the {use} certificate: {condition.get('message')}")
        if not status.get("certificate"):
            raise NotYet("it is approved and not signed. Does kube-controller-manager have the CA's key?")
        return base64.b64decode(status["certificate"]).decode()

    try:
        request = client.get(path)
        if not request["status"].get("conditions"):
            approve(client, request)
        return poll(certificate, f"the cluster to sign the {use} certificate", Deadline(timeout), interval=0.1)
    finally:
        with ignoring(404):
            client.delete(path)
