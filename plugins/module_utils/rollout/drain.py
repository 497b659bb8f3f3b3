"""Drains a node through the eviction API, and gives it back as the operator had it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..api.client import ApiError, Client, Json, Unreachable
from ..cluster import describe
from ..errors import KubeError
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system.changes import Changes

_MIRROR = "kubernetes.io/config.mirror"


def converge(params: dict[str, Any], changes: Changes) -> None:
    client, name = Client.from_kubeconfig(params["kubeconfig"]), params["node_name"]
    node = describe.patiently(lambda: describe.node(client, name), params["timeout"])
    if params["state"] == "restored":
        # In check mode the drain was only predicted, and so was its cordon.
        expected = changes.check_mode and params["drained"] and node and not node["spec"].get("unschedulable")
        if expected or (node and describe.is_cordoned_by_run(node)):
            changes.do(f"uncordon {name}", lambda: _cordon(client, name, False))
    elif node:
        pods = _evictable(client, name)
        bare = [_title(pod) for pod in pods if not pod["metadata"].get("ownerReferences") and not _finished(pod)]
        if bare and not params["force"]:
            raise KubeError(
                f"Nothing would recreate these pods of {name} after a drain: {', '.join(bare)}. "
                "Move them, or set kube_drain_force: true."
            )
        changes.do(f"drain {name}", lambda: _drain(client, node, params["timeout"], params["wait"]))


def _cordon(client: Client, name: str, cordon: bool) -> None:
    """The mark is on the Node, so that even a later run knows whose cordon it is."""
    mark = {describe.CORDON_ANNOTATION: "true" if cordon else None}
    patch = {"metadata": {"annotations": mark}, "spec": {"unschedulable": cordon or None}}
    client.merge_patch(f"/api/v1/nodes/{name}", patch)


def _title(pod: Json) -> str:
    return f"{pod['metadata']['namespace']}/{pod['metadata']['name']}"


def _finished(pod: Json) -> bool:
    return pod["status"].get("phase") in ("Succeeded", "Failed")


def _evictable(client: Client, name: str) -> list[Json]:
    pods = client.get("/api/v1/pods", {"fieldSelector": f"spec.nodeName={name}"}, timeout=30)["items"]
    return [
        pod
        for pod in pods
        if _MIRROR not in pod["metadata"].get("annotations", {})
        and all(owner["kind"] != "DaemonSet" for owner in pod["metadata"].get("ownerReferences", []))
    ]


def _drain(client: Client, node: Json, timeout: float, wait: bool) -> None:
    """Without `wait`, an accepted eviction is enough: a dead node never confirms that a pod is gone."""
    name = node["metadata"]["name"]
    ours = describe.is_cordoned_by_run(node) or not node["spec"].get("unschedulable")
    if ours:
        _cordon(client, name, True)

    def empty() -> None:
        try:
            states = [(pod, _evict(client, pod)) for pod in _evictable(client, name)]
        except Unreachable as error:
            raise NotYet(str(error)) from None
        left: Sequence[str] = [f"{_title(pod)} ({why or 'terminating'})" for pod, why in states if why or wait]
        if left:
            raise NotYet("; ".join(left))

    try:
        poll(empty, f"the pods of {name} to leave (kube_drain_timeout)", Deadline(timeout), interval=0.5)
    except (WaitTimeout, ApiError):
        if ours:
            _cordon(client, name, False)
        raise


def _evict(client: Client, pod: Json) -> str | None:
    """Return why the pod may not leave yet."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp"):
        return None
    eviction = {
        "apiVersion": "policy/v1",
        "kind": "Eviction",
        "metadata": {"name": metadata["name"]},
        "deleteOptions": {"preconditions": {"uid": metadata["uid"]}},
    }
    try:
        client.create(
            f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}/eviction", eviction, timeout=5
        )
    except ApiError as error:
        if error.status == 429:
            return "a disruption budget holds it"
        if error.status == 403 and "being terminated" in str(error):
            return "its namespace is being deleted"
        if error.status >= 500:
            return str(error)
        if error.status not in (404, 409):
            raise
    return None
