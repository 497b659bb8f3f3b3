"""Refuses kubelet settings that leave no room for the pods that a node has.

A kubelet that restarts with less room ends the pods that no longer fit, and no undo brings their data back.
"""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import paths
from ..clients.client import Client, Json
from ..containerd import in_use
from ..containerd.facts import DEFAULT_ROOT
from ..errors import KubeError
from ..system.files import read_text
from . import describe

FIELDS = (
    "maxPods",
    "podsPerCore",
    "podPidsLimit",
    "kubeReserved",
    "systemReserved",
    "reservedSystemCPUs",
    "evictionHard",
    "evictionSoft",
)

Config = Mapping[str, Any]

_SUFFIXES = {
    **{letter: 1000.0**power for power, letter in enumerate(("n", "u", "m", "", *"kMGTPE"), -3)},
    **{f"{letter}i": 1024.0**power for power, letter in enumerate("KMGTPE", 1)},
}
_RESERVED = "kubeReserved, systemReserved"
_SOURCES = {
    "pods": "maxPods, podsPerCore",
    "cpu": f"{_RESERVED}, reservedSystemCPUs",
    "memory": f"{_RESERVED}, evictionHard",
    "ephemeral-storage": f"{_RESERVED}, evictionHard",
}
# runc starts each container with several threads.
_LEAST_PIDS = 16
_MIB = 1 << 20


@dataclass(frozen=True)
class Room:
    """`before` and `after` have the kubelet's FIELDS, and differ."""

    before: dict[str, Any]
    after: dict[str, Any]
    root_directory: str
    node_name: str


def require(asked: Room) -> None:
    before, after, host = asked.before, asked.after, _host(asked.root_directory)

    def pods() -> list[Json]:
        try:
            return describe.pods_on(Client.from_kubeconfig(paths.KUBELET_KUBECONFIG), asked.node_name)
        except KubeError as error:
            raise KubeError(f"The kubelet would have less room, and its pods cannot be counted. {error}") from None

    found = list(_thresholds(before, after, host))
    old, new = allocatable(before, host), allocatable(after, host)
    if less := {resource: room for resource, room in new.items() if room < old[resource]}:
        found += shortfalls(less, pods())
    if after.get("podPidsLimit") != before.get("podPidsLimit") and 0 < (after.get("podPidsLimit") or 0) < _LEAST_PIDS:
        found.append(
            f"podPidsLimit: {after['podPidsLimit']} is too few to start a container. Give {_LEAST_PIDS} or more."
        )
    if found:
        raise KubeError(" ".join(found))


def quantity(value: object, whole: float = 0) -> float:
    """Read a Kubernetes quantity, or a percentage of `whole`. The kubelet refuses any other text by itself."""
    match = re.fullmatch(r"\+?(\d*\.?\d+(?:[eE][-+]?\d+)?)\.?(%|[a-zA-Z]*)", str(value))
    if not match:
        return 0
    return float(match[1]) * (whole / 100 if match[2] == "%" else _SUFFIXES.get(match[2], 0))


def _host(root_directory: str) -> dict[str, tuple[float, float]]:
    """Return how much there is and how much is free, by the kubelet's names for its eviction signals."""
    memory = {name: int(size) << 10 for name, size in re.findall(r"(\w+): +(\d+)", read_text("/proc/meminfo") or "")}
    found: dict[str, tuple[float, float]] = {"memory.available": (memory["MemTotal"], memory["MemAvailable"])}
    images = str(in_use.places_of_daemon().get("root", DEFAULT_ROOT))
    for name, directory in (("nodefs", root_directory), ("imagefs", images)):
        disk = os.statvfs(directory if os.path.isdir(directory) else "/var/lib")
        found[f"{name}.available"] = (disk.f_blocks * disk.f_frsize, disk.f_bavail * disk.f_frsize)
        if disk.f_files:
            found[f"{name}.inodesFree"] = (disk.f_files, disk.f_favail)
    most = int(read_text("/proc/sys/kernel/pid_max") or 0)
    tasks = int((read_text("/proc/loadavg") or "").split()[3].partition("/")[2])
    return {**found, "pid.available": (most, most - tasks), "cpu": (os.cpu_count() or 1, 0)}


def _threshold(config: Config, field: str, signal: str, whole: float) -> float:
    value = (config.get(field) or {}).get(signal, 0)
    # This turns a signal off.
    return 0 if value == "100%" else quantity(value, whole)


def _thresholds(before: Config, after: Config, host: Mapping[str, tuple[float, float]]) -> Iterator[str]:
    for field in ("evictionHard", "evictionSoft"):
        for signal, (whole, free) in host.items():
            if _threshold(before, field, signal, whole) <= free < _threshold(after, field, signal, whole):
                yield (
                    f"{field}: {signal} is {100 * free / whole:.0f}% now, which is below {after[field][signal]}, so "
                    "the kubelet would evict its pods at once. Give a lower threshold."
                )


def allocatable(config: Config, host: Mapping[str, tuple[float, float]]) -> dict[str, float]:
    def reserved(resource: str) -> float:
        return sum(quantity((config.get(field) or {}).get(resource, 0)) for field in ("kubeReserved", "systemReserved"))

    def left(resource: str, signal: str) -> float:
        whole = host[signal][0]
        return whole - reserved(resource) - _threshold(config, "evictionHard", signal, whole)

    cpus, most = host["cpu"][0], config.get("maxPods") or 110
    ranges = re.findall(r"(\d+)(?:-(\d+))?", str(config.get("reservedSystemCPUs") or ""))
    return {
        "pods": min(most, cpus * (config.get("podsPerCore") or most)),
        "cpu": cpus - (sum(int(last or first) - int(first) + 1 for first, last in ranges) or reserved("cpu")),
        "memory": left("memory", "memory.available"),
        "ephemeral-storage": left("ephemeral-storage", "nodefs.available"),
    }


def request(pod: Json, resource: str) -> float:
    """What the scheduler and the kubelet set aside for a pod."""

    def of(holder: Json) -> float:
        return quantity(holder.get("resources", {}).get("requests", {}).get(resource, 0))

    spec, sidecars, starting = pod["spec"], 0.0, 0.0
    for container in spec.get("initContainers", []):
        starting = max(starting, sidecars + of(container))
        sidecars += of(container) if container.get("restartPolicy") == "Always" else 0
    running = sidecars + sum(map(of, spec["containers"]))
    return (of(spec) or max(starting, running)) + quantity(spec.get("overhead", {}).get(resource, 0))


def shortfalls(room: Mapping[str, float], pods: Sequence[Json]) -> Iterator[str]:
    live = [pod for pod in pods if not describe.has_finished(pod)]
    for resource, left in room.items():
        if resource == "pods":
            is_short, state = len(live) >= left, f"room for {left:g} pods, and so for none beside its {len(live)}"
        else:
            used, (unit, name) = sum(request(pod, resource) for pod in live), _unit(resource)
            is_short = used > left
            state = f"{max(left, 0) / unit:.0f}{name} of {resource} for its pods, which request {used / unit:.0f}{name}"
        if is_short:
            yield f"{_SOURCES[resource]}: the node would have {state}. Leave it more, or drain it first."


def _unit(resource: str) -> tuple[float, str]:
    return (0.001, "m") if resource == "cpu" else (_MIB, "Mi")
