"""Reads what a node needs to know about its cluster, with whichever credential it has."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from ..api.client import ApiError, Client, Json
from ..api.kubeconfig import Kubeconfig
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.state import digest
from ..x509 import certificates
from . import trust

T = TypeVar("T")

KUBEADM_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kubeadm-config"
# The digest of the table that a node routes by. It shows who is behind without asking each host.
ROUTES_ANNOTATION = "kube.baremetal/routes"
CORDON_ANNOTATION = "kube.baremetal/cordoned"
_PROXY_CONFIG = "/api/v1/namespaces/kube-system/configmaps/kube-proxy"
_TIMEOUT = 5
_PAGE = 500


def cluster(client: Client, ca_pem: str) -> dict[str, Any]:
    configuration = client.get(KUBEADM_CONFIG, timeout=_TIMEOUT).get("data", {}).get("ClusterConfiguration", "")
    return {
        "server": client.server,
        "version": client.get("/version", timeout=_TIMEOUT)["gitVersion"],
        "configuration": configuration,
        "ca_hashes": [certificate.pin for certificate in certificates(ca_pem)],
    }


def administered(config: Kubeconfig) -> dict[str, Any]:
    """Describe the cluster and its nodes, which takes more than a kubelet's rights."""
    client = Client(config)
    found = list(nodes(client))
    proxy = (client.find(_PROXY_CONFIG, _TIMEOUT) or {}).get("data", {}).get("config.conf", "")
    return {
        **cluster(client, trust.published_ca(client)),
        "nodes": {node["metadata"]["name"]: summary(node) for node in found},
        "table": route_table(found),
        "proxy_configuration": proxy,
    }


def summary(node: Json) -> dict[str, Any]:
    information = node.get("status", {}).get("nodeInfo", {})
    return {
        "machine_id": information.get("machineID", ""),
        "version": re.sub(r"[-+].*", "", information.get("kubeletVersion", "")).lstrip("v"),
        "control_plane": "node-role.kubernetes.io/control-plane" in node["metadata"].get("labels", {}),
        "ips": internal_ips(node),
        "pod_cidrs": node["spec"].get("podCIDRs", []),
        "ready": is_ready(node),
        "cordoned_by_run": is_cordoned_by_run(node),
    }


def route_table(found: Sequence[Json], pending: Sequence[str] = ()) -> dict[str, Any]:
    """`pending` names the nodes whose CIDRs are yet to come. A route has no `via` if its node lacks the family."""
    routes = [
        {"node": node["metadata"]["name"], "cidr": cidr, "via": _address_for(cidr, internal_ips(node))}
        for node in sorted(found, key=lambda node: node["metadata"]["name"])
        for cidr in sorted(node["spec"].get("podCIDRs", []))
    ]
    version = digest([routes, list(pending)])[:16]
    outdated = [node for node in found if node["metadata"].get("annotations", {}).get(ROUTES_ANNOTATION) != version]
    return {
        "routes": [route for route in routes if route["via"]],
        "unroutable": [route for route in routes if not route["via"]],
        "pending": list(pending),
        "version": version,
        "outdated": sorted(node["metadata"]["name"] for node in outdated),
    }


def _address_for(cidr: str, addresses: Sequence[str]) -> str | None:
    return next((address for address in addresses if (":" in address) == (":" in cidr)), None)


def is_cordoned_by_run(node: Json) -> bool:
    return CORDON_ANNOTATION in node["metadata"].get("annotations", {})


def patiently(ask: Callable[[], T], timeout: float) -> T:
    """Ask until the API answers, as a control plane may be restarting."""

    def answered() -> T:
        try:
            return ask()
        except KubeError as error:
            if isinstance(error, ApiError) and error.status in (401, 403):
                raise
            raise NotYet(str(error)) from None

    return poll(answered, "the API server", Deadline(timeout), interval=0.5)


def node(client: Client, name: str) -> Json | None:
    return client.find(f"/api/v1/nodes/{name}", _TIMEOUT)


def nodes(client: Client) -> Iterator[Json]:
    query: dict[str, object] = {"limit": _PAGE}
    while True:
        page = client.get("/api/v1/nodes", query, timeout=30)
        yield from page["items"]
        if not page["metadata"].get("continue"):
            return
        query["continue"] = page["metadata"]["continue"]


def internal_ips(node: Json) -> list[str]:
    return [item["address"] for item in node.get("status", {}).get("addresses", []) if item["type"] == "InternalIP"]


def ready_condition(node: Json) -> Json:
    return next((item for item in node.get("status", {}).get("conditions", []) if item["type"] == "Ready"), {})


def is_ready(node: Json) -> bool:
    return ready_condition(node).get("status") == "True"
