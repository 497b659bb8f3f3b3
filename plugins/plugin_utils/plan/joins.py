"""Splits a run's joins into turns. The token is made to last for one turn at a time."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils.kubeadm.enrolment import JOIN, JOIN_CONTROL_PLANE
from ..settings.variables import Settings
from .summary import NodePlan

# A turn ends with its slowest host, and an interrupted run leaves the token valid for the rest of it.
_WORKERS_PER_FORK = 10


@dataclass(frozen=True)
class Turn:
    """`seconds` is the longest that it can take."""

    hosts: list[str]
    control_plane: bool
    seconds: int


@dataclass(frozen=True)
class Secrets:
    """The joins of one run share these."""

    token: str
    certificate_key: str


def command_timeout(settings: Settings) -> int:
    """kubeadm bounds each of its waits, but not the pulls of images before them."""
    return settings.download_timeout + settings.control_plane_timeout + settings.join_timeout


def longest(settings: Settings) -> int:
    """kubeadm's time, and the waits for the endpoint, the kubelet and the Node."""
    return command_timeout(settings) + 3 * settings.join_timeout


def turns(nodes: Mapping[str, NodePlan], seconds: Mapping[str, int], forks: int) -> list[Turn]:
    """Control planes go first, one at a time. `seconds` has the longest that each host's join can take."""
    found = [Turn([host], True, seconds[host]) for host, node in nodes.items() if node.step == JOIN_CONTROL_PLANE]
    workers, size = [host for host, node in nodes.items() if node.step == JOIN], forks * _WORKERS_PER_FORK
    for hosts in (workers[start : start + size] for start in range(0, len(workers), size)):
        found.append(Turn(hosts, False, math.ceil(len(hosts) / forks) * max(seconds[host] for host in hosts)))
    return found
