"""Tells the cluster of control planes that are gone, which it would take a minute to notice, or never."""

from __future__ import annotations

import os
import time
from collections.abc import Collection
from dataclasses import dataclass

from ..clients.client import Client
from ..cluster import describe, lease, node_readers
from ..errors import KubeError, some_of
from ..kubeadm import applied, manifests
from ..model.observed import Record
from ..system.changes import Changes
from ..system.state import ENROLMENT, State

_PODS = "/api/v1/namespaces/kube-system/pods"
_LEADERS = ("kube-controller-manager", "kube-scheduler")
_STAMP = "%Y-%m-%dT%H:%M:%S"


@dataclass(frozen=True)
class Absence:
    # The Nodes of the hosts that are rebuilt.
    names: list[str]
    # Whether this host's data was just restored, so that no other control plane runs.
    is_restored: bool
    shares_nodes: bool
    timeout: int


def tell(asked: Absence, changes: Changes) -> None:
    def act() -> None:
        record: Record = State().get(ENROLMENT)
        client = applied.own_server(record)
        if not asked.is_restored:
            describe.with_retries(lambda: vacate(client, asked.names), asked.timeout)
            return
        written = os.path.getmtime(manifests.path(_LEADERS[0]))
        gone = describe.with_retries(lambda: take_over(client, record["name"], written, asked.names), asked.timeout)
        if gone:
            changes.warn(f"The control planes {some_of(gone)} are not in the inventory. Delete their Nodes.")
        if asked.shares_nodes:
            node_readers.create(client)
        _require_secrets(client)

    changes.do("tell the cluster which control planes are gone", act)


def take_over(client: Client, own_name: str, since: float, rebuilt: Collection[str] = ()) -> list[str]:
    """For the only control plane that runs. Return the Nodes of the others, but for those that this run rebuilds."""
    for path in (f"{lease.LEASES}/{name}" for name in _LEADERS):
        renewed = (client.find(path) or {}).get("spec", {}).get("renewTime")
        if renewed and renewed < time.strftime(_STAMP, time.gmtime(since)):
            client.delete(path)
    listed = client.get("/api/v1/nodes", {"labelSelector": describe.CONTROL_PLANE_LABEL})["items"]
    others = [name for node in listed if (name := node["metadata"]["name"]) != own_name]
    vacate(client, others)
    gone = [name for name in others if name not in rebuilt]
    for name in gone:
        _withdraw_pods(client, name)
    return gone


def vacate(client: Client, names: list[str]) -> None:
    """kubeadm does not join under the name of a Ready Node, and looks for etcd's members in their mirror pods."""
    for name in names:
        node = describe.node(client, name)
        if node and describe.is_ready(node):
            describe.ready_condition(node).update(status="Unknown", reason="NodeStatusUnknown")
            client.merge_patch(f"/api/v1/nodes/{name}/status", {"status": {"conditions": node["status"]["conditions"]}})
        for path in (f"{_PODS}/{part}-{name}" for part in manifests.COMPONENTS):
            if client.find(path):
                client.delete(path, {"gracePeriodSeconds": 0})


def _withdraw_pods(client: Client, name: str) -> None:
    """The node controller does this only for a Node that it finds Ready and silent, and so not after `vacate`.

    Services would send requests to the dead pods until they are evicted, and for good to those of a DaemonSet.
    """
    now = time.strftime(f"{_STAMP}Z", time.gmtime())
    for pod in filter(describe.is_ready, describe.pods_on(client, name)):
        describe.ready_condition(pod).update(status="False", lastTransitionTime=now)
        path = f"/api/v1/namespaces/{pod['metadata']['namespace']}/pods/{pod['metadata']['name']}/status"
        client.merge_patch(path, {"status": {"conditions": pod["status"]["conditions"]}})


def _require_secrets(client: Client) -> None:
    try:
        for _ in describe.pages(client, "/api/v1/secrets", {"limit": 50}):
            pass
    except KubeError as error:
        raise KubeError(
            f"The restored API server cannot read the Secrets. Has it their encryption key? {error}"
        ) from None
