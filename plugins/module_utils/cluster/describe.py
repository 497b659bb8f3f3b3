"""Reads what a node needs to know about its cluster, with whichever credential it has."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from typing import TypeVar

from ..clients.client import ApiError, Client, Json, Query, ignoring
from ..clients.kubeconfig import Kubeconfig
from ..errors import KubeError
from ..model.observed import LiveCluster, NodeFacts
from ..poller import Deadline, NotYet, poll
from ..x509 import certificates
from . import node_readers, trust

T = TypeVar("T")

KUBEADM_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
# A node that keeps its own routes says so here, which shows who does not without asking each host.
ROUTES_ANNOTATION, FOLLOWED = "kube.baremetal/routes", "followed"
CONTROL_PLANE_LABEL = "node-role.kubernetes.io/control-plane"
CORDON_ANNOTATION = "kube.baremetal/cordoned"
MAINTENANCE_ANNOTATION = "kube.baremetal/maintenance"
PROXY_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kube-proxy"
_TIMEOUT = 5
# An API server that starts forbids everything until it has read its RBAC rules.
_READS_ITS_RULES = 5
_PAGE = 500


def cluster(client: Client, ca_pem: str) -> LiveCluster:
    configuration = client.get(KUBEADM_CONFIG, timeout=_TIMEOUT).get("data", {}).get("ClusterConfiguration", "")
    return {
        "server": client.server,
        "version": client.get("/version", timeout=_TIMEOUT)["gitVersion"],
        "configuration": configuration,
        "ca_hashes": [certificate.pin for certificate in certificates(ca_pem)],
    }


def administered(config: Kubeconfig) -> LiveCluster:
    """Describe the cluster and its nodes, which takes more than a kubelet's rights."""
    client = Client(config)
    proxy = (client.find(PROXY_CONFIG, _TIMEOUT) or {}).get("data", {}).get("config.conf", "")
    published = trust.published(client)
    return {
        **cluster(client, trust.published_ca(client, published)),
        "published_endpoint": trust.server_in(published),
        "nodes": {node["metadata"]["name"]: summary(node) for node in nodes(client)},
        "shares_nodes": _shares_nodes(client),
        "proxy_configuration": proxy,
    }


def summary(node: Json) -> NodeFacts:
    information = node.get("status", {}).get("nodeInfo", {})
    return {
        "machine_id": information.get("machineID", ""),
        "version": re.sub(r"[-+].*", "", information.get("kubeletVersion", "")).lstrip("v"),
        "control_plane": CONTROL_PLANE_LABEL in node["metadata"].get("labels", {}),
        "ips": internal_ips(node),
        "pod_cidrs": node["spec"].get("podCIDRs", []),
        "ready": is_ready(node),
        "unschedulable": bool(node["spec"].get("unschedulable")),
        "cordon": cordon_mark(node),
        "maintenance": node["metadata"].get("annotations", {}).get(MAINTENANCE_ANNOTATION),
        "follows_routes": follows_routes(node),
    }


def _shares_nodes(client: Client) -> bool | None:
    """None if this credential may not ask."""
    with ignoring(403):
        return not node_readers.lacking(client)
    return None


def cordon_mark(node: Json) -> str | None:
    """Whose cordon a Node has, unless it has none or the operator's."""
    mark: str | None = node["metadata"].get("annotations", {}).get(CORDON_ANNOTATION)
    return mark


def follows_routes(node: Json) -> bool:
    return bool(node["metadata"].get("annotations", {}).get(ROUTES_ANNOTATION) == FOLLOWED)


def with_retries(ask: Callable[[], T], timeout: float) -> T:
    """Ask until the API answers, as a control plane may be restarting."""
    refusal: list[Deadline] = []

    def answered() -> T:
        try:
            return ask()
        except KubeError as error:
            if isinstance(error, ApiError) and error.status in (401, 403):
                refusal.append(Deadline(min(timeout, _READS_ITS_RULES) if error.status == 403 else 0))
                if not refusal[0].remaining:
                    raise
            raise NotYet(str(error)) from None

    return poll(answered, "the API server", Deadline(timeout), interval=0.5)


def node(client: Client, name: str) -> Json | None:
    return client.find(f"/api/v1/nodes/{name}", _TIMEOUT)


def pages(client: Client, path: str, query: Query) -> Iterator[Json]:
    following: Query = {}
    while True:
        page = client.get(path, {**query, **following}, timeout=30)
        yield page
        if not page["metadata"].get("continue"):
            return
        following = {"continue": page["metadata"]["continue"]}


def nodes(client: Client) -> Iterator[Json]:
    return (node for page in pages(client, "/api/v1/nodes", {"limit": _PAGE}) for node in page["items"])


def pods_on(client: Client, name: str) -> list[Json]:
    query = {"fieldSelector": f"spec.nodeName={name}"}
    return list(client.get("/api/v1/pods", query, timeout=30)["items"])


def has_finished(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def title(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def internal_ips(node: Json) -> list[str]:
    return [item["address"] for item in node.get("status", {}).get("addresses", []) if item["type"] == "InternalIP"]


def ready_condition(node: Json) -> Json:
    return next((item for item in node.get("status", {}).get("conditions", []) if item["type"] == "Ready"), {})


def is_ready(node: Json) -> bool:
    return ready_condition(node).get("status") == "True"
