"""Drains a node through the eviction API, and gives it back as the operator had it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ..clients.client import ApiError, Client, Json, Unreachable
from ..cluster import cordon, describe
from ..errors import KubeError, problem_list
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from . import evictions


def converge(params: dict[str, Any], changes: Changes) -> None:
    """Each of `nodes` has a `name` and the fields of evictions.Terms. Only a check takes more than one."""
    client, timeout = Client.from_kubeconfig(params["kubeconfig"]), params["timeout"]
    terms = {node["name"]: evictions.Terms(**node) for node in params["nodes"]}
    if params["state"] == "checked":
        found = [problem for each in terms.values() for problem in each.losses(_leaving(client, each, timeout))]
        if found:
            raise KubeError(problem_list("This run", found))
        return

    ((name, own),) = terms.items()
    node = describe.with_retries(lambda: describe.node(client, name), timeout)
    if node and params["state"] == "restored":
        # In check mode the drain was only predicted, and so was its cordon.
        is_taken = describe.cordon_mark(node) or not node["spec"].get("unschedulable")
        if (changes.check_mode and params["drained"] and is_taken) or describe.cordon_mark(node) in params["marks"]:
            changes.do(f"uncordon {name}", lambda: cordon.lift(client, name, params["marks"]))
    elif node:
        _require_no_loss(own, _leaving(client, own, timeout))
        changes.do(f"drain {name}", lambda: _drain(client, own, params["marks"][0], timeout))


def _leaving(client: Client, terms: evictions.Terms, timeout: float) -> list[Json]:
    return list(filter(terms.evicts, describe.with_retries(lambda: describe.pods_on(client, terms.name), timeout)))


def _require_no_loss(terms: evictions.Terms, pods: Sequence[Json]) -> None:
    if found := list(terms.losses(pods)):
        raise KubeError("\n".join(found))


def _drain(client: Client, terms: evictions.Terms, mark: str, timeout: float) -> None:
    def empty() -> None:
        try:
            pods = [pod for pod in describe.pods_on(client, terms.name) if pod["metadata"]["uid"] in due]
            states = [(pod, _evict(client, pod)) for pod in pods]
        except Unreachable as error:
            raise NotYet(str(error)) from None
        # A dead node never confirms that a pod is gone, so there an accepted eviction is enough.
        left = [f"{describe.title(pod)} ({why or 'terminating'})" for pod, why in states if why or terms.is_running]
        if left:
            raise NotYet("; ".join(left))

    cordon.take(client, terms.name, mark)
    try:
        # A pod that tolerates the cordon is replaced on the same node, again and again. Only these are waited for.
        present = _leaving(client, terms, timeout)
        _require_no_loss(terms, present)
        due = {pod["metadata"]["uid"] for pod in present}
        poll(empty, f"the pods of {terms.name} to leave (kube_drain_timeout)", Deadline(timeout), interval=0.5)
    except KubeError:
        cordon.lift(client, terms.name, [mark])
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
