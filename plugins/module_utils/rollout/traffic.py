"""Holds a drain until the nodes would learn that its pods leave.

A kube-proxy whose watch has broken keeps its old rules, and sends a Service's traffic to pods that are gone.
"""

from __future__ import annotations

from collections.abc import Sequence

from ..clients.client import ApiError, Client, Json
from ..cluster import api_servers, describe
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes


def await_watches(client: Client, pods: Sequence[Json], timeout: float, changes: Changes) -> None:
    def watching() -> None:
        try:
            recent = _recent_break(client, pods)
        except KubeError as error:
            if not isinstance(error, ApiError) or error.status != 403:
                raise NotYet(str(error)) from None
            changes.warn(f"The drain cannot wait for kube-proxy to get over a restart of an API server. {error}")
        else:
            if recent:
                raise NotYet(recent)

    what = "kube-proxy to watch the API again, without which evicted pods would still get traffic"
    poll(watching, what, Deadline(timeout + api_servers.RETURN), interval=2)


def _recent_break(client: Client, pods: Sequence[Json]) -> str | None:
    now = client.clock()
    recent = [each for each in api_servers.breaks(client) if now < each.at + each.lasts]
    last = max(recent, key=lambda each: each.at, default=None)
    if not last or not _serve(client, pods) or _proxies_are_newer(client, last.at):
        return None
    return f"{last.what} {now - last.at:.0f} s ago"


def _serve(client: Client, pods: Sequence[Json]) -> bool:
    """Whether any of them is an endpoint of a Service."""
    uids = {pod["metadata"]["uid"] for pod in pods}
    return any(
        endpoint.get("targetRef", {}).get("uid") in uids
        for namespace in sorted({pod["metadata"]["namespace"] for pod in pods})
        for each in client.get(f"/apis/discovery.k8s.io/v1/namespaces/{namespace}/endpointslices", timeout=30)["items"]
        for endpoint in each.get("endpoints") or ()
    )


def _proxies_are_newer(client: Client, moment: float) -> bool:
    """So they are in a new cluster, and after an upgrade. What stands in for kube-proxy is taken to be older."""
    query, found = {"labelSelector": "k8s-app=kube-proxy", "limit": 100}, False
    for page in describe.pages(client, "/api/v1/namespaces/kube-system/pods", query):
        for pod in page["items"]:
            if api_servers.moment(pod["metadata"], "creationTimestamp") <= moment or not describe.is_ready(pod):
                return False
            found = True
    return found
