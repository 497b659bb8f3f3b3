"""Everything about the operating system that the controller needs to plan a node."""

from __future__ import annotations

import os
import socket
import time

from .. import paths
from ..cni import conflist
from ..errors import KubeError
from ..model.observed import FileSystem, HostQuestions, Route, SystemFacts
from ..system import network, resolver
from ..system.commands import which
from ..system.files import read_text
from ..system.machine import machine_id
from . import distribution, firewall, kernel, leftovers, netfilter, swap

RESOLVER_FILES = (
    "/etc/resolv.conf",
    "/run/systemd/resolve/resolv.conf",
    "/run/NetworkManager/no-stub-resolv.conf",
)


def gather(asked: HostQuestions) -> SystemFacts:
    ports, resolv_conf = asked["ports"], asked["resolv_conf"]
    started = time.time()
    if not which("ip"):
        raise KubeError("The `ip` program is missing. Install iproute2 (iproute on EL), then run again.")
    routes, is_new = network.routes(), not os.path.exists(paths.KUBELET_KUBECONFIG)
    resolver_files = {path: read_text(path) for path in filter(None, (*RESOLVER_FILES, resolv_conf))}
    return {
        "time": started,
        "root": os.geteuid() == 0,
        "systemd": os.path.isdir("/run/systemd/system"),
        "distribution": distribution.observe(),
        "hostname": socket.gethostname(),
        "machine_id": machine_id(),
        "machine": os.uname().machine,
        "cpus": len(os.sched_getaffinity(0)),
        "memory": os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"),
        "cgroup_version": 2 if os.path.exists("/sys/fs/cgroup/cgroup.controllers") else 1,
        "addresses": network.addresses(),
        "routes": [route for route in routes if route["protocol"] != paths.ROUTE_PROTOCOL],
        "kernel_ra_interfaces": _kernel_ra_interfaces(routes),
        "listeners": network.listeners(ports),
        "disks": {path: _disk(path) for path in asked["directories"]},
        "binaries": [path for path in (paths.KUBELET, paths.CONTAINERD) if os.path.exists(path)],
        "swap": swap.active() + swap.at_boot(),
        "later_sysctls": kernel.later_sysctls(),
        "kernel": kernel.observe(asked["modules"], asked["sysctls"]),
        "firewall": firewall.frontend(),
        "filter_tables": netfilter.observe(with_sets=is_new) if asked["firewall"] else [],
        "leftovers": leftovers.observe(),
        "nameservers": {path: resolver.nameservers(text) for path, text in resolver_files.items() if text is not None},
        "resolved": resolver.resolved_running(),
        "cni_before_ours": conflist.loaded_before(paths.CNI_CONFLIST),
        "has_our_conflist": os.path.exists(paths.CNI_CONFLIST),
    }


def _kernel_ra_interfaces(routes: list[Route]) -> list[str]:
    """Return the interfaces whose routes the kernel itself learns from router advertisements."""
    learned = sorted({route["interface"] for route in routes if route["protocol"] == "ra" and route["interface"]})
    return [name for name in learned if read_text(f"/proc/sys/net/ipv6/conf/{name}/accept_ra") != "0\n"]


def _disk(path: str) -> FileSystem:
    """Describe the file system on which a directory is, or will be."""
    while not os.path.exists(path):
        path = os.path.dirname(path)
    usage = os.statvfs(path)
    return {
        "device": os.stat(path).st_dev,
        "size": usage.f_blocks * usage.f_frsize,
        "free": usage.f_bavail * usage.f_frsize,
        # A file system that makes inodes as it needs them reports none.
        "inodes": usage.f_files,
        "free_inodes": usage.f_favail,
        "read_only": bool(usage.f_flag & os.ST_RDONLY),
        "noexec": bool(usage.f_flag & os.ST_NOEXEC),
        "file_in_the_way": None if os.path.isdir(path) else path,
    }
