"""What a node's turn does to the workloads, for the report."""

from __future__ import annotations

from dataclasses import dataclass

from ...module_utils.workloads.fate import Drained
from ..store import Slot


@dataclass(frozen=True)
class Fate:
    drained: Drained | None = None
    # Whether its drain is certain to fail.
    is_refused: bool = False
    # Whether it has the cluster's only API server.
    serves_alone: bool = False


# Of each host.
FATE = Slot[Fate]("fate")
