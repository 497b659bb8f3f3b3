"""Lets control planes take turns with no controller, by a Lease."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from datetime import datetime, timedelta, timezone

from ..clients.client import ApiError, Client
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from . import describe

LEASES = "/apis/coordination.k8s.io/v1/namespaces/kube-system/leases"
TIME = "%Y-%m-%dT%H:%M:%S.%fZ"
# The node's lock is held meanwhile, and the timer tries again soon.
_TIMEOUT = 120


@contextlib.contextmanager
def held(kubeconfig: str, name: str, holder: str, seconds: int) -> Iterator[None]:
    """A holder that fails keeps it for `seconds`, so that the others do not follow at once."""
    poll(
        lambda: _take(Client.from_kubeconfig(kubeconfig), name, holder, seconds),
        f"the Lease {name}",
        Deadline(_TIMEOUT),
        1,
    )
    yield
    with contextlib.suppress(KubeError):
        describe.with_retries(lambda: Client.from_kubeconfig(kubeconfig).delete(f"{LEASES}/{name}"), 30)


def _take(client: Client, name: str, holder: str, seconds: int) -> None:
    now = datetime.now(timezone.utc).replace(tzinfo=None)
    spec = {"holderIdentity": holder, "leaseDurationSeconds": seconds, "renewTime": now.strftime(TIME)}
    try:
        found = client.find(f"{LEASES}/{name}")
        if not found:
            client.create(LEASES, {"metadata": {"name": name}, "spec": spec})
            return
        theirs = found["spec"]
        end = datetime.strptime(theirs["renewTime"], TIME) + timedelta(seconds=theirs["leaseDurationSeconds"])
        if theirs["holderIdentity"] != holder and now < end:
            raise NotYet(f"{theirs['holderIdentity']} has the Lease {name}")
        client.replace(f"{LEASES}/{name}", {**found, "spec": spec})
    except KubeError as error:
        # An API server is away while its control plane has the turn, and of two that ask at once, one gets 409.
        if isinstance(error, ApiError) and error.status in (401, 403):
            raise
        raise NotYet(str(error)) from None
