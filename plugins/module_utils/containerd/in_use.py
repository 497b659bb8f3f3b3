"""What the running containerd and its containers use, whatever the files say."""

from __future__ import annotations

import contextlib
import os
import shutil
from collections.abc import Mapping
from typing import Any

from .. import paths
from ..clients import cri, grpc, protobuf
from ..errors import KubeError
from ..system import systemd
from ..system.files import read_text

RUNC = f"{paths.BIN_DIR}/runc"
SNAPSHOTTER = "io.containerd.snapshotter.v1."


def one_name(path: str) -> str:
    """/var/run is a link to /run on every host."""
    path = os.path.normpath(path)
    return path.removeprefix("/var") if path.startswith("/var/run/") else path


def places_of_daemon() -> dict[str, object]:
    """Return nothing if it does not answer."""
    try:
        config = cri.live_config()
        places = {
            "root": config.get("containerdRootDir"),
            "state": os.path.dirname(config.get("stateDir", "")),
            "snapshotter": config.get("containerd", {}).get("snapshotter") or _snapshotter(),
        }
    except KubeError:
        return {}
    known = {key: value for key, value in places.items() if value}
    return {**known, "netns_mounts_under_state_dir": bool(config.get("netnsMountsUnderStateDir"))}


def _snapshotter() -> str | None:
    """containerd 2 tells it only by the name of its directory."""
    reply = protobuf.fields(grpc.call(paths.CONTAINERD_SOCKET, "/runtime.v1.ImageService/ImageFsInfo", b"", 5))
    usage = protobuf.fields(b"".join(reply[1][:1]))
    name = os.path.basename(protobuf.text(protobuf.fields(b"".join(usage[2]))[1]))
    return name.removeprefix(SNAPSHOTTER) if name.startswith(SNAPSHOTTER) else None


def places_of_containers() -> dict[str, object]:
    """Return nothing if no container runs. A shim outlives its daemon, and works in a directory under its state."""
    for pid in filter(str.isdigit, os.listdir("/proc")):
        words = systemd.command_line(int(pid))
        if words and "containerd-shim" in words[0] and paths.CONTAINERD_SOCKET in map(one_name, words):
            with contextlib.suppress(OSError):
                bundle = os.readlink(f"/proc/{pid}/cwd")
                # Both end in the runtime's name, the namespace and the container's id.
                return {"state": bundle.rsplit("/", 3)[0], "root": os.readlink(f"{bundle}/work").rsplit("/", 3)[0]}
    return {}


def other_runc(pid: int, config: Mapping[str, Any]) -> str | None:
    """Return the runc that new containers would get, if it is not the installed one."""
    handler = config.get("containerd", {}).get("runtimes", {}).get("runc") or {}
    name = (handler.get("options") or {}).get("BinaryName") or "runc"
    if os.path.basename(name) != "runc" or not os.path.exists(RUNC):
        return None
    variables = dict(item.partition("=")[::2] for item in (read_text(f"/proc/{pid}/environ") or "").split("\0"))
    found = shutil.which(name, path=variables.get("PATH", ""))
    return None if found and os.path.samefile(found, RUNC) else found or "no runc at all"
