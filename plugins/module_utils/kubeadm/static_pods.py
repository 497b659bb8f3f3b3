"""Watches the control plane's own pods on this host."""

from __future__ import annotations

import glob
from collections.abc import Mapping
from typing import Any

from ..containerd import cri
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.commands import tail
from ..system.files import read_text
from ..system.http import host_port, require_healthy

COMPONENTS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")


def running(part: str, node: str) -> set[str]:
    return {box.uid for box in cri.sandboxes() if box.ready and box.pod == f"kube-system/{part}-{node}"}


def await_healthy(part: str, record: Mapping[str, Any], timeout: float, not_pods: set[str]) -> None:
    api = f"https://{host_port(record['address'], record['port'])}/readyz"
    loopback = ["::1", "127.0.0.1"] if ":" in record["address"] else ["127.0.0.1"]
    urls = {
        "etcd": [f"http://{host_port(host, 2381)}/health" for host in loopback],
        "kube-controller-manager": [f"https://{host_port(host, 10257)}/healthz" for host in loopback],
        "kube-scheduler": [f"https://{host_port(host, 10259)}/healthz" for host in loopback],
    }.get(part, [api])

    def healthy() -> None:
        if part != "certificate":
            pods = running(part, record["name"])
            if not pods or pods & not_pods:
                raise NotYet("the kubelet has not started the new pod")
            if not_pods and cri.restarts(pods) >= 2:
                raise KubeError(f"{part} exits soon after each start with the new settings:\n{_log(part, pods)}")
        try:
            require_healthy(urls[0])
        except NotYet:
            require_healthy(urls[-1])

    poll(healthy, f"{part} to be healthy", Deadline(timeout), interval=0.5)


def _log(part: str, pods: set[str]) -> str:
    logs = sorted(path for uid in pods for path in glob.glob(f"/var/log/pods/*_{uid}/{part}/*.log"))
    return next(filter(None, (tail(read_text(path) or "", 5) for path in logs)), "(no log)")
