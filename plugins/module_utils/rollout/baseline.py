"""What works on a node before its turn, and so must work after it."""

from __future__ import annotations

import contextlib
from collections.abc import Callable

from .. import paths
from ..clients import cri
from ..clients.client import Client, Json
from ..cluster import describe
from ..errors import KubeError
from ..kubelet.health import require_alive
from ..poller import Deadline, poll
from ..system import restore
from ..trial import checks
from . import components

_PRESSURES = ("MemoryPressure", "DiskPressure", "PIDPressure")
# For a service that has only just started.
_GRACE = 5
_RETRIES = 2


def take(node_name: str, trial: checks.Setting) -> restore.Baseline:
    has_runtime = _answers(cri.live_config)
    results = _tried(trial) if has_runtime else {}
    broken = []
    if not has_runtime or results.get(checks.CONTAINER):
        broken.append(restore.CONTAINERD)
    if not has_runtime or not _answers(require_alive):
        broken.append(restore.KUBELET)

    pods: list[str] = []
    pressures = list(_PRESSURES)
    with contextlib.suppress(KubeError):
        client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
        pressures = _pressures(describe.node(client, node_name) or {})
        running = (pod for pod in describe.pods_on(client, node_name) if pod["status"].get("phase") == "Running")
        pods = [pod["metadata"]["uid"] for pod in running if not pod["metadata"].get("deletionTimestamp")]
    passed = [name for name, failure in results.items() if failure is None]
    working = components.working(node_name)
    return {"passed": passed, "broken": broken, "pods": pods, "pressures": pressures, "components": working}


def _tried(trial: checks.Setting) -> checks.Results:
    """A check that fails here is not asked of the change, so it must not fail by chance, as when its pod is stopped."""
    results = checks.run(trial)
    for _ in range(_RETRIES):
        if failed := [name for name, failure in results.items() if failure]:
            # Without an address, the paths were not tried.
            again = checks.run(trial, None if checks.ADDRESS in failed else failed)
            results |= {name: failure for name, failure in again.items() if results.get(name, "") is not None}
    return results


def _answers(ask: Callable[[], object]) -> bool:
    try:
        poll(ask, "a service", Deadline(_GRACE))
    except KubeError:
        return False
    return True


def _pressures(node: Json) -> list[str]:
    conditions = node.get("status", {}).get("conditions", [])
    return [item["type"] for item in conditions if item["type"] in _PRESSURES and item["status"] == "True"]


def require_room(client: Client, node: Json, before: restore.Baseline) -> None:
    """Only the kubelet gives a failed pod a reason: it has rejected or evicted it."""
    known = set(before["pods"])
    ended = [
        f"{describe.title(pod)} ({pod['status'].get('message') or pod['status']['reason']})"
        for pod in describe.pods_on(client, node["metadata"]["name"])
        if pod["metadata"]["uid"] in known
        and pod["status"].get("phase") == "Failed"
        and pod["status"].get("reason") not in (None, "DeadlineExceeded")
    ]
    if ended:
        raise KubeError(f"After the change, the kubelet ended pods that it had run: {'; '.join(ended)}")
    if new := [name for name in _pressures(node) if name not in before["pressures"]]:
        raise KubeError(f"After the change, the node has {' and '.join(new)}, and so takes no pods.")
