"""Drains a node through the eviction API, and gives it back as the operator had it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from ..clients.client import ApiError, Client, Json, Unreachable
from ..clients.kubeconfig import Credential
from ..cluster import controllers, cordon, describe
from ..errors import KubeError
from ..findings import Refused
from ..model.change import Change, Eviction
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from . import evictions, traffic

AWAITED = "its pods to leave; a disruption budget or a restarted API server can hold them (kube_drain_timeout)"
# A new leader needs this long, however short the time for the pods is.
_LEAST_WAIT = 40


@dataclass(frozen=True)
class Drains:
    kubeconfig: Credential
    nodes: list[evictions.Terms]
    # That of this run's cordon.
    mark: str
    timeout: int


@dataclass(frozen=True)
class Release:
    kubeconfig: Credential
    node_name: str
    # The cordons that are not the operator's.
    marks: list[str]
    was_drained: bool
    timeout: int


def check(asked: Drains, changes: Changes) -> None:
    client = Client.from_kubeconfig(asked.kubeconfig)
    if found := [problem for each in asked.nodes for problem in each.losses(_leaving(client, each, asked.timeout))]:
        raise Refused("This run", found)


def drain(asked: Drains, changes: Changes) -> None:
    client = Client.from_kubeconfig(asked.kubeconfig)
    for terms in asked.nodes:
        if describe.with_retries(partial(describe.node, client, terms.name), asked.timeout):
            _require_no_loss(terms, _leaving(client, terms, asked.timeout))
            changes.do(f"drain {terms.name}", partial(_drain, client, terms, asked.mark, asked.timeout, changes))


def release(asked: Release, changes: Changes) -> None:
    client, name = Client.from_kubeconfig(asked.kubeconfig), asked.node_name
    if node := describe.with_retries(lambda: describe.node(client, name), asked.timeout):
        # In check mode the drain was only predicted, and so was its cordon.
        is_predicted = changes.check_mode and asked.was_drained and cordon.is_free(node)
        if is_predicted or describe.cordon_mark(node) in asked.marks:
            changes.do(f"uncordon {name}", lambda: cordon.lift(client, name, asked.marks))


def _leaving(client: Client, terms: evictions.Terms, timeout: float) -> list[Json]:
    return list(filter(terms.evicts, describe.with_retries(lambda: describe.pods_on(client, terms.name), timeout)))


def _require_no_loss(terms: evictions.Terms, pods: Sequence[Json]) -> None:
    if found := list(terms.losses(pods)):
        raise KubeError("\n".join(found))


def _drain(client: Client, terms: evictions.Terms, mark: str, timeout: float, changes: Changes) -> None:
    def empty() -> None:
        try:
            pods = [pod for pod in describe.pods_on(client, terms.name) if pod["metadata"]["uid"] in due]
            states = [(pod, _evict(client, terms, pod, changes)) for pod in pods]
            confirms = _confirms(client, terms)
        except Unreachable as error:
            raise NotYet(str(error)) from None
        except ApiError as error:
            if error.status < 500 and error.status != 429:
                raise
            raise NotYet(str(error)) from None
        left = [f"{describe.title(pod)} ({why or 'terminating'})" for pod, why in states if why or confirms]
        if left:
            raise NotYet("; ".join(left))

    cordon.take(client, terms.name, mark)
    try:
        # A pod that tolerates the cordon is replaced on the same node, again and again. Only these are waited for.
        present = _leaving(client, terms, timeout)
        _require_no_loss(terms, present)
        due = {pod["metadata"]["uid"] for pod in present}
        if due and terms.is_running:
            controllers.await_working(client, max(timeout, _LEAST_WAIT))
            traffic.await_watches(client, present, timeout, changes)
        poll(empty, f"the pods of {terms.name} to leave (kube_drain_timeout)", Deadline(timeout), interval=0.5)
    except KubeError:
        cordon.lift(client, terms.name, [mark])
        raise


def _confirms(client: Client, terms: evictions.Terms) -> bool:
    """Whether the kubelet will confirm that a pod is gone. If not, an accepted eviction is enough."""
    if terms.is_running and terms.is_removed:
        return describe.is_ready(describe.node(client, terms.name) or {})
    return terms.is_running


def _evict(client: Client, terms: evictions.Terms, pod: Json, changes: Changes) -> str | None:
    """Return why the pod may not leave yet."""
    metadata = pod["metadata"]
    if metadata.get("deletionTimestamp"):
        return None
    path = f"/api/v1/namespaces/{metadata['namespace']}/pods/{metadata['name']}"
    options = {"preconditions": {"uid": metadata["uid"]}}
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": metadata["name"]}}
    try:
        if terms.is_dead and not describe.is_ready(pod):
            client.delete(path, timeout=5, body=options)
        else:
            client.create(f"{path}/eviction", {**eviction, "deleteOptions": options}, timeout=5)
    except ApiError as error:
        if error.status == 429:
            return "a disruption budget holds it"
        if "NamespaceTerminating" in error.causes:
            return "its namespace is being deleted"
        if error.status >= 500:
            return str(error)
        if error.status not in (404, 409):
            raise
    else:
        evicted = Eviction(pod=describe.title(pod), workload=evictions.workload_of(pod))
        changes.records.append(Change("eviction", eviction=evicted))
    return None
