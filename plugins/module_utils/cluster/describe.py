"""Reads what a node needs to know about its cluster, with whichever credential it has."""

from __future__ import annotations

import base64
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ..api.client import ApiError, Client, Json
from ..api.kubeconfig import Kubeconfig
from ..errors import KubeError
from ..redact import redact
from ..x509 import certificates

CLUSTER_INFO = "/api/v1/namespaces/kube-public/configmaps/cluster-info"
KUBEADM_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
_TIMEOUT = 5
_PAGE = 500


def cluster(client: Client, ca_pem: str) -> dict[str, Any]:
    configuration = client.get(KUBEADM_CONFIG, timeout=_TIMEOUT).get("data", {}).get("ClusterConfiguration", "")
    return {
        "server": client.server,
        "version": client.get("/version", timeout=_TIMEOUT)["gitVersion"],
        "configuration": redact(configuration),
        "ca_hashes": [certificate.pin for certificate in certificates(ca_pem)],
    }


def administered(config: Kubeconfig) -> dict[str, Any]:
    """Describe the cluster and its nodes, which takes more than a kubelet's rights."""
    client = Client(config)
    machines = {node["metadata"]["name"]: machine_id(node) for node in nodes(client)}
    return {**cluster(client, published_ca(client)), "machines": machines}


def find(client: Client, path: str) -> Json | None:
    """Get an object; only a 404 means that there is none."""
    try:
        return client.get(path, timeout=_TIMEOUT)
    except ApiError as error:
        if error.status != 404:
            raise
    return None


def node(client: Client, name: str) -> Json | None:
    return find(client, f"/api/v1/nodes/{name}")


def nodes(client: Client) -> Iterator[Json]:
    query: dict[str, object] = {"limit": _PAGE}
    while True:
        page = client.get("/api/v1/nodes", query, timeout=30)
        yield from page["items"]
        if not page["metadata"].get("continue"):
            return
        query["continue"] = page["metadata"]["continue"]


def machine_id(node: Json) -> str:
    return str(node.get("status", {}).get("nodeInfo", {}).get("machineID", ""))


def internal_ips(node: Json) -> list[str]:
    return [item["address"] for item in node.get("status", {}).get("addresses", []) if item["type"] == "InternalIP"]


def ready_condition(node: Json) -> Json:
    return next((item for item in node.get("status", {}).get("conditions", []) if item["type"] == "Ready"), {})


def published_ca(client: Client) -> str:
    """Return the cluster's CA certificates, which kubeadm publishes to everyone."""
    kubeconfig = client.get(CLUSTER_INFO, timeout=_TIMEOUT).get("data", {}).get("kubeconfig", "")
    match = re.search(r'certificate-authority-data"?: *"?([A-Za-z0-9+/=]+)', kubeconfig)
    if not match:
        raise KubeError(f"{client.server} publishes no CA in cluster-info. Was this cluster made by kubeadm?")
    return base64.b64decode(match[1]).decode()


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
