"""How a host that is no node yet comes to trust a cluster: by cluster-info, a pinned CA and a token."""

from __future__ import annotations

import base64
import re
from collections.abc import Sequence

from ..clients.client import Client
from ..clients.kubeconfig import Kubeconfig
from ..errors import KubeError
from ..x509 import certificates

CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
_TIMEOUT = 5


def published(client: Client) -> str:
    """Return the kubeconfig that kubeadm publishes to everyone."""
    return str(client.get(CLUSTER_INFO, timeout=_TIMEOUT).get("data", {}).get("kubeconfig", ""))


def server_in(kubeconfig: str) -> str | None:
    match = re.search(r"""server"?: *"?https://([^\s",/]+)""", kubeconfig)
    return match and match[1]


def published_ca(client: Client, kubeconfig: str = "") -> str:
    kubeconfig = kubeconfig or published(client)
    match = re.search(r'certificate-authority-data"?: *"?([A-Za-z0-9+/=]+)', kubeconfig)
    if not match:
        raise KubeError(f"{client.server} publishes no CA in cluster-info. Was this cluster made by kubeadm?")
    return base64.b64decode(match[1]).decode()


def has_signature(client: Client, token: str) -> bool:
    """kubeadm trusts cluster-info only if it is signed with the token."""
    return f"jws-kubeconfig-{token.partition('.')[0]}" in client.get(CLUSTER_INFO, timeout=_TIMEOUT).get("data", {})


def anonymous(endpoint: str) -> Client:
    """A client that sends no credential, and so need not trust the server."""
    return Client(Kubeconfig(server=f"https://{endpoint}", insecure=True))


def with_token(endpoint: str, token: str, ca_hashes: Sequence[str]) -> Kubeconfig:
    """Trust the server as kubeadm does: by a pinned CA, before the token is sent. No pins means any CA."""
    offered = certificates(published_ca(anonymous(endpoint)))
    trusted = [certificate.pem for certificate in offered if not ca_hashes or certificate.pin in ca_hashes]
    if not trusted:
        raise KubeError(
            f"kube_join_ca_hash is {', '.join(ca_hashes)}, but the CA of {endpoint} has the hash "
            f"{', '.join(certificate.pin for certificate in offered)}. Check both the hash and the endpoint."
        )
    return Kubeconfig(server=f"https://{endpoint}", ca_pem="".join(trusted), token=token)
