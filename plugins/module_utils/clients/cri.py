"""Asks the running containerd, through the same interface as the kubelet."""

from __future__ import annotations

import contextlib
import json
from dataclasses import dataclass
from typing import Any

from .. import paths
from ..poller import Deadline, NotYet, poll
from . import grpc, protobuf
from .channel import Failed

_GRACE = 30
_RUNNING = 1
_VERBOSE = b"\x08\x01"


@dataclass(frozen=True)
class Sandbox:
    id: str
    pod: str
    uid: str
    ready: bool
    static: bool
    of_daemon_set: bool


@dataclass(frozen=True)
class Container:
    id: bytes
    is_running: bool
    created: float


def call(method: str, message: bytes = b"", service: str = "RuntimeService", timeout: float = 5) -> protobuf.Fields:
    try:
        return protobuf.fields(grpc.call(paths.CONTAINERD_SOCKET, f"/runtime.v1.{service}/{method}", message, timeout))
    except (Failed, protobuf.Malformed) as error:
        raise NotYet(f"CRI does not answer on {paths.CONTAINERD_SOCKET}: {error}") from None


def live_config() -> dict[str, Any]:
    """Return the settings that the CRI plugin runs with, once it calls itself ready."""
    reply = call("Status", _VERBOSE)
    for condition in map(protobuf.fields, protobuf.fields(b"".join(reply[1]))[1]):
        if protobuf.text(condition[1]) == "RuntimeReady" and not any(condition[2]):
            raise NotYet(f"the runtime is not ready: {protobuf.text(condition[4])}")
    return dict(json.loads(protobuf.string_map(reply[2]).get("config", "{}")))


def uses_systemd_cgroup(config: dict[str, Any]) -> bool:
    runtimes = config.get("containerd", {})
    default = runtimes.get("runtimes", {}).get(runtimes.get("defaultRuntimeName")) or {}
    return bool((default.get("options") or {}).get("SystemdCgroup"))


def images() -> dict[str, str]:
    """Return the id of every image, by each of its names."""
    found = map(protobuf.fields, call("ListImages", service="ImageService")[1])
    return {name.decode(): protobuf.text(image[1]) for image in found for name in (*image[2], *image[3])}


def sandboxes() -> list[Sandbox]:
    found = []
    for item in map(protobuf.fields, call("ListPodSandbox")[1]):
        metadata = protobuf.fields(b"".join(item[2]))
        found.append(
            Sandbox(
                id=protobuf.text(item[1]),
                pod=f"{protobuf.text(metadata[3])}/{protobuf.text(metadata[1])}",
                uid=protobuf.text(metadata[2]),
                ready=not any(item[3]),
                static=protobuf.string_map(item[6]).get("kubernetes.io/config.source", "api") != "api",
                of_daemon_set="pod-template-generation" in protobuf.string_map(item[5]),
            )
        )
    return found


def workloads() -> list[str]:
    """Return the running pods that a drain would evict."""
    return sorted({box.pod for box in sandboxes() if box.ready and not box.static and not box.of_daemon_set})


def _containers(pod_uids: set[str]) -> list[protobuf.Fields]:
    found = map(protobuf.fields, call("ListContainers")[1])
    return [item for item in found if protobuf.string_map(item[8]).get("io.kubernetes.pod.uid") in pod_uids]


def restarts(pod_uids: set[str]) -> int:
    """Return how often the containers of these pods have been started again."""
    return int(max((sum(protobuf.fields(b"".join(item[3]))[2]) for item in _containers(pod_uids)), default=0))


def running_containers(pod_uids: set[str]) -> list[bytes]:
    return [item[1][0] for item in _containers(pod_uids) if protobuf.number(item[6]) == _RUNNING]


def containers(pod_uids: set[str], name: str) -> list[Container]:
    named = (item for item in _containers(pod_uids) if protobuf.text(protobuf.fields(b"".join(item[3]))[1]) == name)
    return [
        Container(item[1][0], protobuf.number(item[6]) == _RUNNING, protobuf.number(item[7]) / 1e9) for item in named
    ]


def remove_container(identifier: bytes) -> None:
    """The kubelet may be removing it too."""

    def remove() -> None:
        with contextlib.suppress(NotYet):
            stop_container(identifier, _GRACE)
        call("RemoveContainer", protobuf.message({1: identifier}), timeout=_GRACE)

    poll(remove, "containerd to remove a container", Deadline(_GRACE))


def stop_container(identifier: bytes, grace: int) -> None:
    call("StopContainer", protobuf.message({1: identifier, 2: grace}), timeout=2 * _GRACE)


def stop_containers(pod_uids: set[str], grace: int = _GRACE) -> None:
    """The kubelet then starts them again."""
    for identifier in running_containers(pod_uids):
        stop_container(identifier, grace)


def remove_sandbox(sandbox: Sandbox, timeout: float = 60) -> None:
    """Stop a pod, take its network down and remove it. containerd refuses while one of its containers is starting."""

    def remove() -> None:
        for method in ("StopPodSandbox", "RemovePodSandbox"):
            call(method, protobuf.message({1: sandbox.id}), timeout=timeout)

    poll(remove, f"containerd to remove the pod {sandbox.pod}", Deadline(timeout))
