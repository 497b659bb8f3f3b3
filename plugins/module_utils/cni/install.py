"""Puts the conflist and its plugin links on a host."""

from __future__ import annotations

import os
from functools import partial
from typing import Any

from .. import names
from ..errors import KubeError
from ..findings import Findings
from ..names import family_of
from ..options import file_mode
from ..system import uplink
from ..system.changes import Changes, File
from ..unknown import UNKNOWN
from . import conflist, plugins
from .subnets import pod_subnets

ARGUMENT_SPEC: dict[str, dict[str, Any]] = {
    "path": {"type": "path", "default": "/etc/cni/net.d/10-baremetal.conflist"},
    "pod_cidrs": {"type": "list", "elements": "str"},
    "name": {"type": "str", "default": "baremetal"},
    "bridge": {"type": "str", "default": "cni0"},
    "mtu": {"type": "int"},
    "interface": {"type": "str"},
    "ip_masq": {"type": "bool", "default": False},
    "cni_version": {"type": "str", "default": "1.0.0"},
    "bin_dir": {"type": "path"},
    "multicall_binary": {"type": "path"},
    "force_links": {"type": "bool", "default": False},
    "on_shadow": {"type": "str", "choices": ["warn", "fail", "move"], "default": "warn"},
    "mode": {"type": "raw", "default": "0644"},
    "state": {"type": "str", "choices": ["present", "absent"], "default": "present"},
}
DEFAULTS = {name: option.get("default") for name, option in ARGUMENT_SPEC.items()}

_ETHERNET_MTU = 1500
_MAX_MTU = 65535
MIN_MTU = {4: 68, 6: 1280}


def _path(path: str) -> None:
    if not path.endswith(".conflist"):
        raise KubeError(
            f"{path!r} does not end in .conflist, so no runtime would load it as a list of plugins. "
            "Give one such as /etc/cni/net.d/10-baremetal.conflist."
        )


def _subnets(values: list[str] | None, check_mode: bool) -> list[str]:
    return [UNKNOWN] if check_mode and values == [UNKNOWN] else pod_subnets(values)


def _cni_version(text: str) -> None:
    if text not in conflist.CNI_VERSIONS:
        raise KubeError(f"{text!r} is not one of {', '.join(conflist.CNI_VERSIONS)}.")


def _mtu(params: dict[str, Any], subnets: list[str], changes: Changes) -> int:
    families = tuple(family_of(subnet) for subnet in subnets if subnet != UNKNOWN)
    mtu, source = params["mtu"], ""
    if mtu is None:
        interface = params["interface"]
        found = uplink.mtu(interface) if interface else uplink.default_mtu(families or (4, 6))
        if found is None:
            changes.warn(f"With no default route, the MTU is {_ETHERNET_MTU}. Give mtu or interface.")
        mtu, source = min(found or _ETHERNET_MTU, _MAX_MTU), f", the MTU of {interface or 'the uplink'},"
    version = max(families, default=4)
    if not MIN_MTU[version] <= mtu <= _MAX_MTU:
        raise KubeError(f"{mtu}{source} is out of range. IPv{version} needs {MIN_MTU[version]} to {_MAX_MTU}.")
    return int(mtu)


def _shadow_text(path: str, winner: str) -> str:
    return (
        f"{winner} sorts ahead of {os.path.basename(path)}, and the runtime loads only the first file, "
        "so pods would use that network. Remove it, or set on_shadow to move."
    )


def _set_aside(rivals: list[str], changes: Changes) -> dict[str, str]:
    moved = {rival: conflist.unloaded_name(rival) for rival in rivals}
    # The winner goes last, so that none of the others is loaded in between.
    for rival in reversed(rivals):
        changes.do(f"move {rival} to {moved[rival]}", partial(os.rename, rival, moved[rival]), rival, moved[rival])
    return moved


def converge(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    """The step of the cni_conflist module."""
    path = params["path"]
    findings = Findings()
    findings.check("path", _path, path)
    if os.path.exists(path) and not os.path.isfile(path):
        findings.problem("path", f"{path!r} is not a regular file. Remove it, or choose another name.")
    if params["state"] == "absent":
        findings.stop_if_any("cni_conflist")
        changes.put(File(path, None))
        return {"conflist": {}, "shadowed_by": None, "moved": {}}

    subnets = findings.check("pod_cidrs", _subnets, params["pod_cidrs"], changes.check_mode) or []
    findings.check("name", names.network_name, params["name"])
    findings.check("bridge", names.interface_name, params["bridge"])
    findings.check("cni_version", _cni_version, params["cni_version"])
    mode = findings.check("mode", file_mode, params["mode"])
    mtu_option = "interface" if params["mtu"] is None and params["interface"] else "mtu"
    mtu = findings.check(mtu_option, _mtu, params, subnets, changes)
    rivals = findings.check("path", conflist.loaded_before, path) or []
    if rivals and params["on_shadow"] == "fail":
        findings.problem("path", _shadow_text(path, rivals[0]))
    links = []
    multicall = params["multicall_binary"] and os.path.abspath(params["multicall_binary"])
    if multicall or params["bin_dir"]:
        directory = params["bin_dir"] or plugins.DEFAULT_DIRECTORY
        links = plugins.plan(directory, multicall, params["force_links"], params["cni_version"], findings, changes)
    findings.stop_if_any("cni_conflist")
    assert mode is not None
    assert mtu is not None

    settings = {option: params[option] for option in ("name", "bridge", "ip_masq", "cni_version")}
    wanted = conflist.render(subnets, mtu=mtu, **settings)
    # The runtime acts on each change at once: first what the file needs, last what hides it.
    plugins.link(links, multicall, changes)
    changes.put(File(path, conflist.content_for(path, wanted), mode))
    moved = _set_aside(rivals, changes) if params["on_shadow"] == "move" else {}
    winner = rivals[0] if rivals and not moved else None
    if winner:
        changes.warn(_shadow_text(path, winner))
    return {"conflist": wanted, "shadowed_by": winner, "moved": moved}
