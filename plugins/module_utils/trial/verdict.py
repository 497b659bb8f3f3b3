"""Judges a node by its trial pod: against what worked before a change, or against what any node needs."""

from __future__ import annotations

from collections.abc import Callable, Collection

from ..clients.client import Client
from ..errors import KubeError
from ..poller import Deadline, NotYet, WaitTimeout, poll
from . import checks
from .checks import ADDRESS, CONTAINER, DNS, Setting

# A runtime that refuses this often in a row will go on doing so. A path may take longer to come back.
_REFUSALS = 4


def require(given: Setting, names: Collection[str], timeout: float, excuses_dns: Callable[[], bool]) -> None:
    """Each check must pass once. One that there is nothing to try with, as with no other node left, does."""
    due, refusals, deadline = set(names), 0, Deadline(timeout)

    def passed() -> None:
        nonlocal due, refusals
        if DNS in due and excuses_dns():
            due.remove(DNS)
        results = checks.run(given, due)
        failures = {name: failure for name, failure in results.items() if failure}
        # Without an address, the paths were not tried.
        due = {name for name in due if results.get(name, failures.get(ADDRESS))}
        if due:
            said = "; ".join(dict.fromkeys(_worded(name, failure) for name, failure in failures.items()))
            refusals = refusals + 1 if {CONTAINER, ADDRESS} & set(map(checks.kind, failures)) else 0
            if refusals >= _REFUSALS:
                raise KubeError(said)
            if refusals:
                deadline.pause(0.4)
            raise NotYet(said)

    try:
        poll(passed, "the trial pod", deadline, interval=0.1)
    except KubeError as error:
        cause = error.last if isinstance(error, WaitTimeout) else error
        kinds = ", ".join(sorted(set(map(checks.kind, due))))
        raise KubeError(f"A new pod does not work on this node: {cause} (the trial pod's checks: {kinds}).") from None


def _worded(name: str, failure: str) -> str:
    handler = name.partition(f"{CONTAINER}/")[2]
    return f"with the runtime {handler}, {failure}" if handler else failure


def dns_service_is_idle(client: Client, servers: Collection[str]) -> bool:
    """Whether kube-dns has these addresses and no pod to answer, as in a new cluster or once its node is drained."""
    service = client.find("/api/v1/namespaces/kube-system/services/kube-dns", timeout=5)
    if not service:
        # A cluster that skipped the add-on, or names it otherwise, gives nothing to tell by.
        return True
    if not set(servers) & set(service["spec"].get("clusterIPs", ())):
        return False
    endpoints = client.find("/api/v1/namespaces/kube-system/endpoints/kube-dns", timeout=5) or {}
    return not any(subset.get("addresses") for subset in endpoints.get("subsets") or ())
