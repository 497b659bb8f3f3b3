"""Orders the live nodes that change: broken control planes, a canary, each control plane, then batches."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any


def batch_size(setting: str, workers: int) -> int:
    """`setting` is a count, or a percentage of the cluster's workers."""
    return max(1, math.floor(workers * int(setting[:-1]) / 100) if setting.endswith("%") else int(setting))


def batches(nodes: Mapping[str, Mapping[str, Any]], changing: Sequence[str], size: int) -> list[list[str]]:
    """A worker is the cheaper canary, but no kubelet may be newer than a control plane.

    Broken control planes go before all, as the others' turns need an API server and a quorum.
    """
    broken = [[host] for host in changing if nodes[host]["is_broken"]]
    control_planes = [[host] for host in changing if nodes[host]["control_plane"] and not nodes[host]["is_broken"]]
    workers = [host for host in changing if not nodes[host]["control_plane"]]
    canary, rest = (
        [workers[:1]] * bool(workers),
        [workers[start : start + size] for start in range(1, len(workers), size)],
    )
    is_upgrade = any(nodes[host]["upgrade"] for host in changing)
    return broken + (control_planes + canary if is_upgrade else canary + control_planes) + rest
