"""Runs a node's steps without applying them, in one call. The plan and the audit are made of this."""

from __future__ import annotations

from typing import Any

from ..binaries import install
from ..cni import handover, network
from ..cni import install as conflist
from ..containerd import images
from ..containerd import service as containerd
from ..host import setup
from ..kubeadm import vip
from ..kubelet import envfile
from ..kubelet import service as kubelet
from ..runner import Step, outcome
from ..system.changes import Changes
from ..transport import seal, unpack
from . import room

_STEPS: dict[str, Step] = {
    "host": setup.converge,
    "binaries": install.converge,
    "containerd": containerd.converge,
    "images": images.converge,
    "envfile": envfile.converge,
    "room": room.require,
    "kubelet": kubelet.converge,
    "vip": vip.converge,
    "network": network.converge,
    "conflist": conflist.converge,
    "handover": handover.hand_over,
}


def inspect(params: dict[str, Any], changes: Changes) -> dict[str, Any]:
    results: dict[str, dict[str, Any]] = {}
    edits: dict[str, tuple[str, str]] = {}
    wanted = unpack(params["steps"])
    for name in (name for name in _STEPS if name in wanted):
        # What the roles hand from one task to the next.
        earlier = {
            "replaced": results.get("binaries", {}).get("paths", []),
            "flags": results.get("envfile", {}).get("flags", []),
        }
        dry = Changes(check_mode=True)
        results[name] = outcome(_STEPS[name], {**earlier, **wanted[name]}, dry, with_diff=False)
        edits.update(dry.edits)
    kept = ("paths", "actions", "restarts", "msg")
    audit = unpack(params["cluster"])
    return {
        "steps": {name: {key: result.get(key) for key in kept} for name, result in results.items()},
        "edits": seal(edits, params["key"]),
        "cluster": audit and _audit_nodes(audit),
    }


def _audit_nodes(params: dict[str, Any]) -> dict[str, Any]:
    # Only one host of an audit needs this compiled.
    from ..cluster import sync

    return outcome(sync.converge, params, Changes(check_mode=True), with_diff=False)
