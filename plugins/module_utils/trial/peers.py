"""Proves that the other nodes route to a new node, before it takes pods."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator, Sequence
from ipaddress import ip_address, ip_network

from ..cni import route_status
from ..errors import some_of
from ..poller import Deadline, NotYet, poll
from ..system.commands import attempt, run
from . import packets

_AT_ONCE = 256


def await_routes(pod_cidrs: Sequence[str], timeout: float) -> None:
    """A Node is not Ready without a conflist, so nothing is scheduled here while this waits."""
    gateways = [str(ip_network(cidr)[1]) for cidr in pod_cidrs]
    reached: set[str] = set()

    def answered() -> None:
        status = route_status.require_following()
        waiting = [peer for peer in status.peers if peer.ready and peer.via and peer.cidr not in reached]
        for start in range(0, len(waiting), _AT_ONCE):
            some = waiting[start : start + _AT_ONCE]
            done = packets.answered([[packets.to_node_of(peer.cidr, hops=1)] for peer in some], 1, sources=gateways)
            reached.update(peer.cidr for peer, is_done in zip(some, done) if is_done)
        if silent := sorted({peer.node for peer in waiting if peer.cidr not in reached}):
            raise NotYet(
                f"nothing comes back from {some_of(silent)}. Run the playbook baremetal.kube.routes "
                f"there, and let ICMP pass between the nodes. {' '.join(status.gaps())}"
            )

    with _borrowed(gateways, timeout):
        poll(answered, "the other nodes to reach this node's pods (kube_ready_timeout)", Deadline(timeout), 0.1)


@contextlib.contextmanager
def _borrowed(addresses: Sequence[str], seconds: float) -> Iterator[None]:
    """The bridge gets these with its first pod. If the run is killed, the kernel takes them off again."""
    lifetime = ["valid_lft", str(int(seconds) + 10), "preferred_lft", "0"]
    try:
        for address in addresses:
            run(["ip", "address", "replace", address, "dev", "lo", *lifetime, *(["nodad"] if ":" in address else [])])
        yield
    finally:
        for address in addresses:
            attempt(["ip", "address", "delete", f"{address}/{ip_address(address).max_prefixlen}", "dev", "lo"])
