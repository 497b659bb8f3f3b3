"""kube-proxy reads its settings at start. A changed mark in its template makes its DaemonSet roll."""

from __future__ import annotations

from ..clients.client import Client, Json
from ..poller import Deadline, NotYet, poll
from . import describe

DAEMON_SET = "/apis/apps/v1/namespaces/kube-system/daemonsets/kube-proxy"


def mark_of(daemon_set: Json, annotation: str) -> str | None:
    return dict(daemon_set["spec"]["template"]["metadata"].get("annotations", {})).get(annotation)


def restart(client: Client, annotation: str, mark: str) -> None:
    client.merge_patch(DAEMON_SET, {"spec": {"template": {"metadata": {"annotations": {annotation: mark}}}}})


def await_restart(client: Client, timeout: float) -> None:
    def restarted() -> None:
        _rolled_out(describe.with_retries(lambda: client.get(DAEMON_SET), timeout))

    poll(restarted, "kube-proxy to restart", Deadline(timeout), 0.5)


def _rolled_out(daemon_set: Json) -> None:
    status = daemon_set["status"]
    wanted = status["desiredNumberScheduled"]
    updated, available = status.get("updatedNumberScheduled", 0), status.get("numberAvailable", 0)
    if status.get("observedGeneration") != daemon_set["metadata"]["generation"] or min(updated, available) < wanted:
        raise NotYet(f"of {wanted} pods, {updated} are new and {available} available")
