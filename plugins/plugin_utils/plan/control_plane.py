"""Checks a control plane's settings against its host and its cluster."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ..render.stream import Stream
from ..settings.variables import Settings
from . import subnets
from .resolve import Resolved
from .run import Run


def questions(settings: Settings) -> dict[str, Any]:
    """What the probe needs to know before it looks at a control plane."""
    return {}


def problems(node: Resolved, stream: Stream, run: Run) -> Iterator[str]:
    spec = node.spec
    if not node.is_member:
        yield from subnets.size_problems(spec, stream.cluster, run.inventory_size)
    if spec.settings.proxy_mode == "nftables" and not spec.row.has_nftables_proxy:
        yield f"kube_proxy_mode: the kube-proxy of {spec.version} has no stable nftables mode. Use iptables."
