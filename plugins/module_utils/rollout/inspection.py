"""Runs a node's steps without applying them, in one call. The plan and the audit are made of this."""

from __future__ import annotations

from typing import Any

from ..binaries import install
from ..cni import install as conflist
from ..cni import network
from ..containerd import images
from ..containerd import service as containerd
from ..host import setup
from ..kubelet import envfile
from ..kubelet import service as kubelet
from ..runner import Step, outcome
from ..system.changes import Changes
from ..transport import unpack

_STEPS: dict[str, Step] = {
    "host": setup.converge,
    "binaries": install.converge,
    "containerd": containerd.converge,
    "images": images.converge,
    "envfile": envfile.converge,
    "kubelet": kubelet.converge,
    "network": network.converge,
    "conflist": conflist.converge,
}


def inspect(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    results: dict[str, dict[str, Any]] = {}
    wanted = unpack(params["steps"])
    for name in (name for name in _STEPS if name in wanted):
        # What the roles hand from one task to the next.
        earlier = {
            "replaced": results.get("binaries", {}).get("paths", []),
            "flags": results.get("envfile", {}).get("flags", []),
        }
        result = outcome(_STEPS[name], {**earlier, **wanted[name]}, Changes(check_mode=True), with_diff=True)
        results[name] = result
    kept = ("paths", "actions", "restarts", "diff", "msg")
    audit = unpack(params["cluster"])
    return {
        "steps": {name: {key: result.get(key) for key in kept} for name, result in results.items()},
        "cluster": audit and _audit_nodes(audit),
    }


def _audit_nodes(params: dict[str, Any]) -> dict[str, Any]:
    # Only one host of an audit needs this compiled.
    from ..cluster import sync

    return outcome(sync.converge, params, Changes(check_mode=True), with_diff=False)
