"""Tries, with a trial pod, what a node's pods need."""

from __future__ import annotations

import contextlib
import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from .. import paths
from ..clients.channel import Failed
from ..cni import route_status, routes
from ..errors import KubeError
from ..system import resolver
from ..system.files import read_text
from . import packets, pod

CONTAINER, ADDRESS, PEERS, DNS, OUTSIDE = "container", "address", "peers", "dns", "outside"

# For each check that could be made, why it failed, or None. After a slash, a name has a family or a runtime handler.
Results = dict[str, "str | None"]

_WAIT = 0.6
_MOST_PEERS = 16
_TRIES = 4


@dataclass(frozen=True)
class Setting:
    """What the kubelet gives a pod. Without `dns`, it is what kubeadm told the kubelet."""

    dns: list[str] | None
    domain: str
    resolv_conf: str
    handlers: list[str]
    skip: list[str]

    @property
    def dns_servers(self) -> list[str]:
        if self.dns is not None:
            return self.dns
        listed = re.search(r"(?m)^clusterDNS:\n((?: *- .*\n)+)", read_text(paths.KUBELET_CONFIG) or "")
        return re.findall(r"[0-9a-fA-F]*[.:][0-9a-fA-F.:]+", listed[1]) if listed else []


def kind(name: str) -> str:
    return name.partition("/")[0]


def run(given: Setting, only: Collection[str] | None = None) -> Results:
    """Make all checks, or those that `only` names."""

    def is_due(name: str) -> bool:
        return kind(name) not in given.skip and (only is None or name in only)

    paths_to_try = {name: found for name, found in _paths(given) if is_due(name)}
    results: Results = {}
    if ADDRESS not in given.skip and (paths_to_try or is_due(ADDRESS)):
        results = _in_pod(False, "", is_due(CONTAINER), paths_to_try)
    if is_due(CONTAINER) and CONTAINER not in results:
        # Some CNIs serve only pods that the API server knows.
        results |= _in_pod(True, "", True, {})
    for handler in (handler for handler in given.handlers if is_due(f"{CONTAINER}/{handler}")):
        failure = _in_pod(results.get(ADDRESS) is not None, handler, True, {}).get(CONTAINER)
        if failure and ADDRESS not in results:
            # The pod network was not tried, and may be the cause.
            failure = _in_pod(True, handler, True, {}).get(CONTAINER)
        results[f"{CONTAINER}/{handler}"] = failure
    return results


def _paths(given: Setting) -> Iterator[tuple[str, tuple[str, list[packets.Probe]]]]:
    """Yield each path that there is to try: its check, what its failure means, and its probes."""
    status = route_status.load()
    if status and not status.error:
        cidrs = [peer.cidr for peer in status.peers if peer.ready and peer.via]
    else:
        cidrs = list(routes.on_file() or ())
    for family in (4, 6):
        if of_family := [cidr for cidr in cidrs if (":" in cidr) == (family == 6)][:_MOST_PEERS]:
            # The first hop is this node.
            probes = [packets.to_node_of(cidr, hops=2) for cidr in of_family]
            yield f"{PEERS}/{family}", (f"it reaches no other node's pods over IPv{family}", probes)
    if servers := _addresses(given.dns_servers):
        name = f"kubernetes.default.svc.{given.domain}"
        yield DNS, (f"{', '.join(servers)} does not resolve {name}", [packets.for_name(s, name) for s in servers])
    named = _addresses(resolver.nameservers(read_text(given.resolv_conf) or "") if given.resolv_conf else [])
    # Some clouds have their resolver at their metadata address.
    if servers := [server for server in named if not ip_address(server).is_link_local]:
        meaning = f"it reaches nothing outside the cluster, such as the name server {servers[0]}"
        yield OUTSIDE, (meaning, list(map(packets.to_resolver, servers)))


def _addresses(texts: Collection[str]) -> list[str]:
    found = []
    for text in texts:
        with contextlib.suppress(ValueError):
            found.append(str(ip_address(text)))
    return found


def _in_pod(
    host_network: bool, handler: str, with_container: bool, to_try: Mapping[str, tuple[str, list[packets.Probe]]]
) -> Results:
    """A pod that the kubelet has stopped proves nothing by failing, so the rest is tried in another."""
    results: Results = {}
    for _ in range(_TRIES):
        try:
            with pod.started(host_network, handler) as trial:
                if not host_network:
                    results[ADDRESS] = None if trial.ips or results.get(ADDRESS, "") is None else "it gets no address"
                if with_container and results.get(CONTAINER, "") is not None:
                    results[CONTAINER] = _container(trial)
                results |= _reach(
                    trial, {name: path for name, path in to_try.items() if results.get(name, "") is not None}
                )
                if not any(results.values()) or not trial.was_stopped():
                    break
        except KubeError as error:
            # The cause may be the network's or the runtime's, and a pod without a network tells which.
            failed = CONTAINER if host_network or handler else ADDRESS
            return {failed: f"it does not start: {_cause(error)}", **results}
    return results


def _cause(error: KubeError) -> str:
    return error.reason if isinstance(error, Failed) and error.reason else str(error)


def _container(trial: pod.Pod) -> str | None:
    try:
        trial.run_container()
    except KubeError as error:
        return f"its container does not start: {_cause(error)}"
    return None


def _reach(trial: pod.Pod, to_try: Mapping[str, tuple[str, list[packets.Probe]]]) -> Results:
    try:
        done = packets.answered([probes for _, probes in to_try.values()], _WAIT, trial.pid) if to_try else []
    except OSError as error:
        return dict.fromkeys(to_try, f"its network cannot be entered: {error.strerror}")
    return {name: None if passed else meaning for (name, (meaning, _)), passed in zip(to_try.items(), done)}
