"""What a node's turn does to the workloads, for the report."""

from __future__ import annotations

from dataclasses import dataclass

from ..store import Slot


@dataclass(frozen=True)
class Fate:
    pass


# Of each host.
FATE = Slot[Fate]("fate")
