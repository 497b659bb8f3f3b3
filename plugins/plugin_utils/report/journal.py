"""What each task did, for the report. Ansible keeps no result of a task that failed in another play."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal

from ...module_utils.model.change import Change
from ..store import Slot


@dataclass(frozen=True)
class Entry:
    task: str
    in_turn: bool = False
    changes: list[Change] = field(default_factory=list)
    error: str | None = None
    is_unreachable: bool = False


@dataclass(frozen=True)
class Turn:
    """How far a node's turn has come."""

    state: Literal["armed", "healthy", "confirmed", "restoring", "restored", "nothing to restore", "stays"]
    # After an undo, the services that had no good files to go back to.
    left: list[str] = field(default_factory=list)


# Of each host, and of the run for the tasks that run once.
JOURNAL = Slot[Entry]("journal")
# Of each host: what it began last that is not a task of the collection, and so writes no entry when it fails.
FOREIGN_TASK = Slot[str]("foreign-task")
