"""Judges the kernel modules and sysctls that a node is to get."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils.host.kernel import overridden, sysctl_path
from ..render import host as host_needs
from .resolve import Resolved

# The sysctls that come with the modules that we load. Of any other module, they are not known before it is loaded.
_SYSCTLS_OF = {
    "overlay": (),
    "br_netfilter": ("net/bridge/",),
    "nf_conntrack": ("net/netfilter/", "net/nf_conntrack_max"),
    **dict.fromkeys(("ip_vs", "ip_vs_rr", "ip_vs_wrr", "ip_vs_sh"), ("net/ipv4/vs/",)),
}


def modules(node: Resolved) -> Iterator[str]:
    """On EL a run installs the kernel's further modules, and any package of the inventory may bring some."""
    settings = node.spec.settings
    if (settings.os_family or node.host["distribution"]["family"]) != "debian" or settings.host_packages:
        return
    for module in node.host["kernel"]["unavailable"]:
        source = "kube_host_kernel_modules has" if module in settings.host_kernel_modules else "A node needs"
        yield (
            f"{source} the module {module}, which the running kernel lacks. Name its package in "
            "kube_host_packages; or reboot, if the kernel was upgraded."
        )


def sysctls(node: Resolved) -> Iterator[str]:
    given, found = node.spec.settings.host_sysctls, node.host["kernel"]
    yield from overridden(host_needs.sysctls(node.spec), node.host["later_sysctls"])
    needed = _needed(node)
    coming = tuple(prefix for module in found["unloaded"] for prefix in _SYSCTLS_OF.get(module, ("",)))
    for key, value in given.items():
        path, start = sysctl_path(key), f"kube_host_sysctls: {key} = {value}"
        if path in needed and (value.strip() == "0") != (needed[path] == "0"):
            yield f"{start} cuts off the node's pods, which need {needed[path]}. Remove it."
        elif key in found["absent"] and not path.startswith(coming):
            yield f"{start} is not a sysctl of this kernel. Correct it, or add its module to kube_host_kernel_modules."
        elif key in found["read_only"]:
            yield f"{start} cannot be set, as it is read-only on this host. Remove it."


def _needed(node: Resolved) -> dict[str, str]:
    """The switches that pod traffic depends on, by path."""
    spec, cni = node.spec, node.spec.settings.cni
    needed = {sysctl_path(key): value for key, value in host_needs.own_sysctls(spec).items() if value == "1"}
    needed |= {f"net/ipv4/conf/{name}/forwarding": "1" for name in ("default", spec.interface)}
    if 6 in spec.families:
        needed |= {f"net/ipv6/conf/{name}/disable_ipv6": "0" for name in ("all", spec.interface)}
    # Cilium has no bridge, and a live node of another network shows by itself whether it needs one.
    if cni == "cilium" or (cni == "external" and node.is_member):
        return {path: value for path, value in needed.items() if not path.startswith("net/bridge/")}
    return needed
