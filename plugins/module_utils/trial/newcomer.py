"""A new node's proofs: that its peers route to it before it takes pods, and that a pod works on it."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterator, Sequence
from ipaddress import ip_address, ip_network
from typing import Any

from .. import paths
from ..clients.client import Client
from ..cluster import cordon, describe, ready
from ..cni import network, route_status
from ..errors import KubeError, some_of
from ..host import running
from ..kubeadm import static_pods
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.changes import Changes
from ..system.commands import attempt, run
from ..system.state import ENROLMENT, exclusive
from . import packets, verdict
from .checks import ADDRESS, CONTAINER, DNS, PEERS, Setting

_AT_ONCE = 256


def connect(params: dict[str, Any], changes: Changes) -> None:
    network.converge(params, changes)
    if params["peers_timeout"] and not (changes.check_mode or os.path.exists(paths.CNI_CONFLIST)):
        _await_peers(params["pod_cidrs"], params["peers_timeout"])


def _await_peers(pod_cidrs: Sequence[str], timeout: float) -> None:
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
    """The bridge gets these with its first pod. If the run is cut, the kernel takes them off again."""
    lifetime = ["valid_lft", str(int(seconds) + 10), "preferred_lft", "0"]
    try:
        for address in addresses:
            run(["ip", "address", "replace", address, "dev", "lo", *lifetime, *(["nodad"] if ":" in address else [])])
        yield
    finally:
        for address in addresses:
            attempt(["ip", "address", "delete", f"{address}/{ip_address(address).max_prefixlen}", "dev", "lo"])


def accept(params: dict[str, Any], changes: Changes) -> None:
    name, timeout = params["node_name"], params["timeout"]
    if params["api_server"] and (server := running.api_server()):
        static_pods.await_healthy("kube-apiserver", {**server, "name": name}, timeout, set())
    if params["on_bridge"]:
        try:
            ready.until_ready(paths.KUBELET_KUBECONFIG, name, Deadline(timeout))
        except WaitTimeout as error:
            raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None
    given, client = Setting(**params["trial"]), Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
    # Another CNI is often installed only after the nodes have joined, and so is a cache that serves DNS on each.
    names = [CONTAINER, ADDRESS, f"{PEERS}/4", f"{PEERS}/6"] if params["on_bridge"] else [CONTAINER]
    subnets = list(map(ip_network, params["service_subnets"]))
    if params["on_bridge"] and any(ip_address(server) in subnet for server in given.dns_servers for subnet in subnets):
        names.append(DNS)

    def is_idle() -> bool:
        return describe.with_retries(lambda: verdict.dns_service_is_idle(client, given.dns_servers), timeout)

    with exclusive(check_mode=False) as state:
        record = state.get(ENROLMENT) or {}
        try:
            verdict.require(given, names, timeout, is_idle)
        except KubeError as error:
            if not record.get("untried"):
                raise
            changes.do(f"cordon {name}", lambda: cordon.take(client, name, cordon.UNTRIED))
            raise KubeError(f"{error} It stays cordoned until a run finds that one does.") from None
        if record.get("untried"):
            cordon.lift(client, name, [cordon.UNTRIED])
            state.set(ENROLMENT, {key: value for key, value in record.items() if key != "untried"})
