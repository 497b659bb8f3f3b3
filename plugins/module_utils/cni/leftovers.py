"""Clears what an earlier life of the node left in the pod network, where it is provably dead."""

from __future__ import annotations

import fcntl
import functools
import glob
import os
import time
from collections.abc import Sequence
from ipaddress import ip_address, ip_network

from .. import paths
from ..clients import cri
from ..errors import KubeError
from ..poller import NotYet
from ..system import network
from ..system.changes import Changes
from ..system.commands import attempt, run
from ..system.files import read_text
from ..unknown import UNKNOWN

# A pod that is starting holds its lease a moment before it has the address or is listed by the runtime.
_YOUNG = 5


def repair_bridge(bridge: str, pod_cidrs: Sequence[str], changes: Changes) -> None:
    """The bridge plugin refuses new pods while the bridge has an address of an earlier pod CIDR."""
    if UNKNOWN in pod_cidrs:
        return
    stale = [
        address["ip"]
        for address in network.addresses()
        if address["interface"] == bridge
        and not any(ip_address(address["ip"]) in ip_network(cidr) for cidr in pod_cidrs)
    ]
    if not stale:
        return
    attached = network.ip_json("link", "show", "master", bridge)
    if attached:
        raise KubeError(
            f"This node's pod CIDR is now {', '.join(pod_cidrs)}, but the bridge {bridge} has "
            f"{', '.join(stale)} and {len(attached)} pods are attached to it. Drain the node, delete its "
            "DaemonSet pods, then run again."
        )
    changes.do(f"remove the bridge {bridge}, which has an old address", lambda: run(["ip", "link", "delete", bridge]))


def release_leases(network_name: str, changes: Changes) -> None:
    directory = f"{paths.CNI_LEASE_DIR}/{network_name}"
    leases = {path: _holder(path) for path in sorted(glob.glob(f"{directory}/*")) if _is_settled_lease(path)}
    if not leases:
        return
    try:
        known = {sandbox.id for sandbox in cri.sandboxes()}
    except NotYet as error:
        changes.warn(f"No address lease was released, because the runtime cannot be asked: {error}.")
        return
    orphans = {path: holder for path, holder in leases.items() if holder not in known}
    in_use = attempt(["ip", "-all", "netns", "exec", "ip", "-oneline", "address"]).stdout if orphans else ""
    for path, holder in orphans.items():
        address = os.path.basename(path)
        if f" {address}/" not in in_use:
            changes.do(f"release the lease of {address}", functools.partial(_release, path, holder), path)


def _holder(path: str) -> str:
    return "".join((read_text(path) or "").split()[:1])


def _is_settled_lease(path: str) -> bool:
    try:
        ip_address(os.path.basename(path))
        return abs(time.time() - os.stat(path).st_mtime) > _YOUNG
    except (ValueError, FileNotFoundError):
        return False


def _release(path: str, holder: str) -> None:
    with open(f"{os.path.dirname(path)}/lock", "a", encoding="utf-8") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if os.path.exists(path) and _holder(path) == holder:
            os.unlink(path)
