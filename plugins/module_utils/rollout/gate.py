"""The health gate after a change: a heartbeat from after the last restart, and a Ready Node."""

from __future__ import annotations

from datetime import datetime, timezone
from typing import Any

from .. import paths
from ..api.client import Client, Json
from ..cluster import describe, ready
from ..containerd import cri
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes

_LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases"


def wait(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """Return the Node, for the user's own gates."""
    if changes.check_mode:
        return {}
    name, client = params["node_name"], Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)

    def passed() -> Json:
        try:
            cri.live_config()
            require_alive()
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
        return node

    try:
        node = poll(
            passed, f"a fresh Ready heartbeat of {name} (kube_ready_timeout)", Deadline(params["timeout"]), 0.25
        )
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain('kubelet')}\n{systemd.explain('containerd')}") from None
    node["metadata"].pop("managedFields", None)
    return {"node": node}


def _seconds(stamp: str) -> float:
    return datetime.strptime(stamp, "%Y-%m-%dT%H:%M:%S.%fZ").replace(tzinfo=timezone.utc).timestamp()
