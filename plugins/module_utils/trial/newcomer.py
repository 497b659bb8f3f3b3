"""Proves that a pod works on a node that is new, or that has had no turn."""

from __future__ import annotations

from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from .. import paths
from ..clients.client import Client
from ..cluster import cordon, describe, ready
from ..errors import KubeError
from ..host import running
from ..kubeadm import static_pods
from ..poller import Deadline, WaitTimeout
from ..system import systemd
from ..system.changes import Changes
from ..system.state import ENROLMENT, exclusive
from . import verdict
from .checks import ADDRESS, CONTAINER, DNS, PEERS, Setting


@dataclass(frozen=True)
class Acceptance:
    node_name: str
    on_bridge: bool
    # Whether to wait for this host's API server first.
    api_server: bool
    trial: Setting
    service_subnets: list[str]
    timeout: int


def accept(asked: Acceptance, changes: Changes) -> None:
    name, timeout = asked.node_name, asked.timeout
    if asked.api_server and (server := running.api_server()):
        static_pods.await_healthy("kube-apiserver", {**server, "name": name}, timeout, set())
    if asked.on_bridge:
        try:
            ready.until_ready(paths.KUBELET_KUBECONFIG, name, Deadline(timeout))
        except WaitTimeout as error:
            raise KubeError(f"{error}\n{systemd.explain('kubelet')}") from None
    given, client = asked.trial, Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
    # Another CNI is often installed only after the nodes have joined, and so is a cache that serves DNS on each.
    names = [CONTAINER, ADDRESS, f"{PEERS}/4", f"{PEERS}/6"] if asked.on_bridge else [CONTAINER]
    subnets = list(map(ip_network, asked.service_subnets))
    if asked.on_bridge and any(ip_address(server) in subnet for server in given.dns_servers for subnet in subnets):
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
