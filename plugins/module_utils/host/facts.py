"""Everything about the operating system that the controller needs to plan a node."""

from __future__ import annotations

import os
import socket
import time
from collections.abc import Mapping
from typing import Any

from .. import paths
from ..cni import conflist
from ..errors import KubeError
from ..system import network, resolver
from ..system.commands import which
from ..system.files import read_text
from . import distribution, firewall, kernel, swap

RESOLVER_FILES = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
)
_DISKS = (paths.BIN_DIR, paths.CNI_BIN_DIR, paths.STATE_DIR, "/var/lib/containerd", paths.KUBERNETES_DIR)


def gather(asked: Mapping[str, Any]) -> dict[str, Any]:
    ports, resolv_conf = asked["ports"], asked["resolv_conf"]
    started = time.time()
    if not which("ip"):
        raise KubeError("The `ip` program is missing. Install iproute2 (iproute on EL), then run again.")
    routes = network.routes()
    resolver_files = {path: read_text(path) for path in filter(None, (*RESOLVER_FILES, resolv_conf))}
    return {
        "time": started,
        "root": os.geteuid() == 0,
        "systemd": os.path.isdir("/run/systemd/system"),
        "distribution": distribution.observe(),
        "hostname": socket.gethostname(),
        "machine_id": (read_text("/etc/machine-id") or "").strip(),
        "machine": os.uname().machine,
        "cpus": len(os.sched_getaffinity(0)),
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "cgroup_version": 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1,
        "addresses": network.addresses(),
        "routes": [route for route in routes if route["protocol"] != paths.ROUTE_PROTOCOL],
        "kernel_ra_interfaces": _kernel_ra_interfaces(routes),
        "listeners": network.listeners(ports),
        "disks": {path: _disk(path) for path in _DISKS},
        "binaries": [path for path in (paths.KUBELET, paths.CONTAINERD) if os.path.exists(path)],
        "swap": swap.active() + swap.at_boot(),
        "later_sysctls": kernel.later_sysctls(),
        "firewall": firewall.frontend(),
        "dropping_chains": firewall.dropping_chains(),
        "nameservers": {path: resolver.nameservers(text) for path, text in resolver_files.items() if text is not None},
        "resolved": resolver.resolved_running(),
        "cni_before_ours": conflist.loaded_before(paths.CNI_CONFLIST),
        "has_our_conflist": os.path.exists(paths.CNI_CONFLIST),
    }


def _kernel_ra_interfaces(routes: list[dict[str, Any]]) -> list[str]:
    """Return the interfaces whose routes the kernel itself learns from router advertisements."""
    learned = sorted({route["interface"] for route in routes if route["protocol"] == "ra" and route["interface"]})
    return [name for name in learned if read_text(f"/proc/sys/net/ipv6/conf/{name}/accept_ra") != "0\n"]


def _disk(path: str) -> dict[str, int]:
    while not os.path.exists(path):
        path = os.path.dirname(path)
    usage = os.statvfs(path)
    return {"device": os.stat(path).st_dev, "free": usage.f_bavail * usage.f_frsize}
