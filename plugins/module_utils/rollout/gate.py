"""The health gate after a change: a fresh heartbeat, a Ready Node, and all that worked before."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime, timezone

from .. import paths
from ..clients import cri
from ..clients.client import Client, Json
from ..cluster import describe, ready
from ..cni import route_status
from ..errors import KubeError
from ..kubelet import settling
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import restore, systemd
from ..system.changes import Changes
from ..system.state import exclusive
from ..trial import checks, verdict
from . import baseline, components

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


@dataclass(frozen=True)
class Gate:
    node_name: str
    require_ready: bool
    require_routes: bool
    # Otherwise only what needs no API server is checked.
    asks_cluster: bool
    drained: bool
    # Whether a control plane has got a kubelet of another minor version.
    replaces_components: bool
    trial: checks.Setting | None
    trial_timeout: int
    timeout: int


def wait(asked: Gate, changes: Changes) -> Json | None:
    """Return the Node, for the operator's own gates."""
    before = (restore.manifest() or {}).get("before")
    if asked.replaces_components:
        components.await_replaced(asked.node_name, asked.timeout)
    node = _await_heartbeat(asked) if asked.asks_cluster else None
    if asked.trial and before:
        _try_a_pod(asked.trial, before, asked)
    settling.await_the_rest(asked.trial_timeout)
    if not node:
        return None
    if before:
        # The manifest of a run that died may be from a release that did not note them.
        components.await_working(before.get("components", []), asked.node_name, asked.timeout)
        client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
        node = describe.with_retries(lambda: describe.node(client, asked.node_name), asked.timeout) or node
        baseline.require_room(client, node, before)
    node["metadata"].pop("managedFields", None)
    return node


def _try_a_pod(trial: checks.Setting, before: restore.Baseline, asked: Gate) -> None:
    def has_no_dns_pod() -> bool:
        if not (asked.drained and asked.asks_cluster):
            return False
        client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
        return describe.with_retries(lambda: verdict.dns_service_is_idle(client, trial.dns_servers), asked.timeout)

    # What failed before stops no repair. But a node that can start no container is never called well.
    with exclusive(check_mode=False):
        verdict.require(trial, [*before["passed"], checks.CONTAINER], asked.trial_timeout, has_no_dns_pod)


def _await_heartbeat(asked: Gate) -> Json:
    name = asked.node_name

    def passed() -> Json:
        try:
            cri.live_config()
            require_alive()
            client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
            node = describe.node(client, name)
            if not node:
                raise NotYet(f"the cluster has no Node {name}")
            if asked.require_ready and (reason := ready.why_not_ready(node)):
                raise NotYet(reason)
            renewed = (client.find(f"{_LEASES}/{name}", timeout=5) or {}).get("spec", {}).get("renewTime")
        except KubeError as error:
            raise NotYet(str(error)) from None
        # The kubelet stamps its lease by this host's clock, so the two times compare.
        restarted = max(systemd.show(unit).started for unit in ("containerd", "kubelet"))
        if not renewed or _seconds(renewed) < restarted:
            raise NotYet(f"its last heartbeat, {renewed}, is from before the restart")
        if asked.require_routes:
            route_status.require_following()
        return node

    try:
        awaited = f"a fresh Ready heartbeat of {name} (kube_ready_timeout)"
        return poll(passed, awaited, Deadline(asked.timeout), 0.25)
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}\n{systemd.explain('containerd')}") from None


def _seconds(stamp: str) -> float:
    return datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%fZ").replace(tzinfo=timezone.utc).timestamp()
