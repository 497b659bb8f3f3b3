"""What the flows need to know of one thing on a node."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from ..model.change import Health
from ..model.observed import ContainerdFacts
from ..system import systemd
from ..system.changes import Changes, File

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan
    from ...plugin_utils.spec import NodeSpec

Config = TypeVar("Config")


class Resource(Generic[Config]):
    """`Config` is all that a node is sent of it: a dataclass, which may hold secrets.

    `programs`, `desired`, `is_in_turn` and `kept` run on the controller, and the rest on the node.
    """

    name: str
    # The role whose tasks converge it.
    role: str
    # What its convergence can spend long on, and in brackets the variable that bounds that.
    awaited: str
    # The files that an undo always keeps and that a reset removes, and the systemd unit that reads them.
    files: tuple[str, ...] = ()
    service: str | None = None
    # The kinds of the audit's findings: for a file, and for other changes if not `process` or `host`.
    file_finding = "file"
    finding: str | None = None
    outlives_reset = False
    # The public module that converges it, for one that has a task of its own in the role.
    module: str | None = None
    # Whether, outside a turn, only a task that names it converges it, at a time of its own.
    has_own_task = False

    def programs(self, spec: NodeSpec) -> Iterable[str]:
        """Return what it needs of the distribution's packages."""
        return ()

    def desired(self, node: Desired) -> Config | None:
        """Return None for a node that does not have it."""
        raise NotImplementedError

    def is_in_turn(self, plan: NodePlan) -> bool:
        """Whether a change could harm running pods, and so is made behind the canary and the undo."""
        return plan.is_member

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        """Return the paths that an undo puts back. `changed` are those that the plan expects to change."""
        return [*self.files, *changed]

    def converge(self, config: Config, changes: Changes) -> None:
        """Make the changes through the ledger, and verify them."""
        raise NotImplementedError

    def predict(self, config: Config, changes: Changes) -> None:
        """Note the changes before the run makes any. The ledger is in check mode."""
        self.converge(config, changes)

    def examine(self, config: Config) -> Health:
        """Tell the audit what is wrong that no change would mend."""
        return Health()

    def reads(self, path: str) -> bool:
        """Whether its service must restart when an undo puts this path back."""
        return path in self.files

    def stop(self, changes: Changes) -> None:
        unit = systemd.show(self.service) if self.service else None
        if unit and (unit.enabled or unit.active or unit.pid):
            changes.do(f"stop {unit.name}", functools.partial(systemd.systemctl, "disable", "--now", unit.name))

    def remove(self, changes: Changes) -> None:
        """Take it off the host, once it is stopped."""
        for path in self.files:
            changes.put(File(path, None))


class LacksFiles(Exception):
    """Nothing was changed, since the controller must first copy these entries of the bundle."""

    def __init__(self, names: list[str]) -> None:
        self.names = names


class PlanIsStale(Exception):
    """Nothing was changed, since other software has edited the files that the controller planned from."""

    def __init__(self, facts: ContainerdFacts) -> None:
        self.facts = facts
