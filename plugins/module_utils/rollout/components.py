"""What a turn asks of a control plane's own pods. The Node's heartbeat may go through another control plane."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Iterable

from ..clients.http import require_healthy
from ..errors import KubeError
from ..host import running
from ..kubeadm import manifests, static_pods
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd


def working(node_name: str) -> list[str]:
    def works(part: str) -> bool:
        try:
            _require_working(part, node_name)
        except KubeError:
            return False
        return True

    return list(filter(works, manifests.live()))


def await_working(parts: Iterable[str], node_name: str, timeout: float) -> None:
    _await_each(_require_working, parts, node_name, timeout)


def await_replaced(node_name: str, timeout: float) -> None:
    """A static pod's id is a hash of the pod as the kubelet decodes it, which most minor versions change.

    A new kubelet then replaces them all some seconds after its start, and until then the old ones answer as healthy.
    """
    _await_each(_require_replaced, manifests.live(), node_name, timeout)


def _await_each(require: Callable[[str, str], None], parts: Iterable[str], node_name: str, timeout: float) -> None:
    deadline = Deadline(timeout)
    for part in parts:
        try:
            poll(functools.partial(require, part, node_name), f"{part} to work (kube_ready_timeout)", deadline, 0.5)
        except WaitTimeout as error:
            raise KubeError(f"{part} is not healthy: {static_pods.why_down(part, node_name)}\n{error}") from None


def _require_replaced(part: str, node_name: str) -> None:
    kubelet_began = systemd.show("kubelet").started
    if static_pods.started(part, node_name) < kubelet_began and time.time() < kubelet_began + static_pods.NOTICE:
        raise NotYet("the kubelet has not started a new pod")
    _require_working(part, node_name)


def _require_working(part: str, node_name: str) -> None:
    server = running.api_server()
    if not server:
        raise NotYet("no manifest says where the API server listens")
    if len(static_pods.running(part, node_name)) > 1:
        raise NotYet("the kubelet has not ended the old pod")
    if not static_pods.started(part, node_name):
        raise NotYet("it does not run")
    require_healthy(static_pods.health_url(part, {"address": server["address"], "port": server["port"]}))
