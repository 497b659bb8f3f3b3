"""Tells whether the cluster's controllers are at work.

While kube-controller-manager has no leader, as for 15 s after each of its restarts, an evicted pod is not replaced and
stays among its Service's endpoints.
"""

from __future__ import annotations

from datetime import datetime, timedelta

from ..clients.client import ApiError, Client, Json
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from . import lease

_NAME = "kube-controller-manager"
# A new leader starts its controllers one by one.
_STARTING = timedelta(seconds=10)


def await_working(client: Client, timeout: float) -> None:
    """The leader's own two times are compared, so no clock need agree with another."""
    seen: set[str] = set()

    def leads() -> None:
        try:
            spec = (client.find(f"{lease.LEASES}/{_NAME}") or {}).get("spec")
            if not spec or (not seen and _needs_no_leader(client)):
                return
        except KubeError as error:
            if isinstance(error, ApiError) and error.status == 403:
                return
            raise NotYet(str(error)) from None
        seen.add(spec.get("renewTime", ""))
        if len(seen) == 1 or not spec.get("holderIdentity"):
            raise NotYet("it does not renew its Lease")
        if _time(spec, "renewTime") - _time(spec, "acquireTime") < _STARTING:
            raise NotYet("it has only just started")

    poll(leads, f"{_NAME}, without which evicted pods would still get traffic", Deadline(timeout))


def _time(spec: Json, name: str) -> datetime:
    return datetime.strptime(spec[name], lease.TIME)


def _needs_no_leader(client: Client) -> bool:
    pods = client.get("/api/v1/namespaces/kube-system/pods", {"labelSelector": f"component={_NAME}"})["items"]
    return any("--leader-elect=false" in pod["spec"]["containers"][0].get("command", ()) for pod in pods)
