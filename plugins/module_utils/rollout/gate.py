"""The health gate after a change: a fresh heartbeat, a Ready Node, and all that worked before."""

from __future__ import annotations

from collections.abc import Mapping
from datetime import datetime, timezone
from typing import Any

from .. import paths
from ..clients import cri
from ..clients.client import Client, Json
from ..cluster import describe, ready
from ..cni import route_status
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes
from ..system.state import exclusive
from ..trial import checks, verdict
from . import baseline, restore

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def wait(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return the Node, for the user's own gates. Without `asks_cluster`, only what needs no API server is checked."""
    if changes.check_mode:
        return {}
    node = _await_heartbeat(params) if params["asks_cluster"] else None
    before = (restore.manifest() or {}).get("before")
    if params["trial"] and before:
        _try_a_pod(checks.Setting(**params["trial"]), before, params)
    if not node:
        return {}
    if before:
        client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
        node = describe.node(client, params["node_name"]) or node
        baseline.require_room(client, node, before)
    node["metadata"].pop("managedFields", None)
    return {"node": node}


def _try_a_pod(trial: checks.Setting, before: Mapping[str, Any], params: Mapping[str, Any]) -> None:
    def has_no_dns_pod() -> bool:
        if not (params["drained"] and params["asks_cluster"]):
            return False
        client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
        return describe.with_retries(lambda: verdict.dns_service_is_idle(client, trial.dns_servers), params["timeout"])

    # What failed before stops no repair. But a node that can start no container is never called well.
    with exclusive(check_mode=False):
        verdict.require(trial, [*before["passed"], checks.CONTAINER], params["trial_timeout"], has_no_dns_pod)


def _await_heartbeat(params: Mapping[str, Any]) -> Json:
    name = params["node_name"]

    def passed() -> Json:
        try:
            cri.live_config()
            require_alive()
            client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
            node = describe.node(client, name)
            if not node:
                raise NotYet(f"the cluster has no Node {name}")
            if params["require_ready"] and (reason := ready.why_not_ready(node)):
                raise NotYet(reason)
            renewed = (client.find(f"{_LEASES}/{name}", timeout=5) or {}).get("spec", {}).get("renewTime")
        except KubeError as error:
            raise NotYet(str(error)) from None
        # The kubelet stamps its lease by this host's clock, so the two times compare.
        restarted = max(systemd.show(unit).started for unit in ("containerd", "kubelet"))
        if not renewed or _seconds(renewed) < restarted:
            raise NotYet(f"its last heartbeat, {renewed}, is from before the restart")
        if params["require_routes"]:
            route_status.require_following()
        return node

    try:
        awaited = f"a fresh Ready heartbeat of {name} (kube_ready_timeout)"
        return poll(passed, awaited, Deadline(params["timeout"]), 0.25)
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}\n{systemd.explain('containerd')}") from None


def _seconds(stamp: str) -> float:
    return datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%fZ").replace(tzinfo=timezone.utc).timestamp()
