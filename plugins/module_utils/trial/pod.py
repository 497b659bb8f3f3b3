"""A pod that only the runtime knows of. No scheduler, quota or admission policy sees it, and it runs the pause image.

The kubelet stops a pod that it does not know within about two seconds, so each use is short and may be ended.
"""

from __future__ import annotations

import contextlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ..clients import cri, protobuf
from ..errors import KubeError

NAMESPACE, NAME = "baremetal-kube", "trial"

# A kubelet that clears a container deletes the files that start with its log's path. With no path, those are all of its
# working directory, such as the link /bin (https://github.com/kubernetes/kubernetes/issues/107717).
_LOG_DIRECTORY, _LOG = f"/run/{NAMESPACE}-{NAME}", "container.log"
_POD, _CONTAINER, _NODE = 0, 1, 2
_RUNNING = 1
_TIMEOUT = 30


@dataclass(frozen=True)
class Pod:
    id: str
    pid: int
    ips: list[str]
    image: str
    config: dict[int, Any]
    namespaces: dict[int, int]

    def run_container(self) -> None:
        config = {1: {1: NAME}, 2: {1: self.image}, 9: self.config[6], 11: _LOG, 15: {2: {3: self.namespaces}}}
        created = protobuf.text(_call("CreateContainer", {1: self.id, 2: config, 3: self.config})[1])
        _call("StartContainer", {1: created})
        status = protobuf.fields(protobuf.blob(_call("ContainerStatus", {1: created})[1]))
        if protobuf.number(status[3]) != _RUNNING:
            raise KubeError(f"its container ended at once, with status {protobuf.number(status[7])}")

    def was_stopped(self) -> bool:
        """The runtime goes on calling a pod ready for a moment after its process has ended."""
        if self.pid and not os.path.exists(f"/proc/{self.pid}/ns/net"):
            return True
        return not any(box.id == self.id and box.ready for box in cri.sandboxes())


def _call(method: str, request: dict[int, Any]) -> dict[int, list[Any]]:
    return cri.call(method, protobuf.message(request), timeout=_TIMEOUT)


@contextlib.contextmanager
def started(host_network: bool, handler: str = "") -> Iterator[Pod]:
    uid = str(uuid.uuid4())
    labels = {"io.kubernetes.pod.name": NAME, "io.kubernetes.pod.namespace": NAMESPACE, "io.kubernetes.pod.uid": uid}
    namespaces = {1: _NODE if host_network else _POD, 2: _CONTAINER, 3: _POD}
    parent = "system.slice" if cri.uses_systemd_cgroup(cri.live_config()) else "/"
    config = {
        1: {1: NAME, 2: uid, 3: NAMESPACE},
        2: None if host_network else NAME,
        3: _LOG_DIRECTORY,
        6: [{1: key, 2: value} for key, value in labels.items()],
        8: {1: parent, 2: {1: namespaces}},
    }
    os.makedirs(_LOG_DIRECTORY, 0o700, exist_ok=True)
    try:
        identifier = protobuf.text(_call("RunPodSandbox", {1: config, 2: handler})[1])
        reply = _call("PodSandboxStatus", {1: identifier, 2: True})
        network = protobuf.fields(protobuf.blob(protobuf.fields(protobuf.blob(reply[1]))[5]))
        ips = [protobuf.text(network[1]), *(protobuf.text(protobuf.fields(more)[1]) for more in network[2])]
        info = json.loads(protobuf.string_map(reply[2]).get("info", "{}"))
        yield Pod(identifier, info.get("pid", 0), list(filter(None, ips)), info.get("image", ""), config, namespaces)
    finally:
        _remove_all()


def _remove_all() -> None:
    """Also those of an interrupted trial. What the runtime will not give up now, the kubelet removes later."""
    with contextlib.suppress(KubeError):
        for box in cri.sandboxes():
            if box.pod == f"{NAMESPACE}/{NAME}":
                cri.remove_sandbox(box, timeout=5)
    shutil.rmtree(_LOG_DIRECTORY, ignore_errors=True)
