"""Reads a node's inspection: what would change, and whether that takes a turn and a drain."""

from __future__ import annotations

import dataclasses
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils.clients.client import Json
from ...module_utils.cluster import metadata
from ...module_utils.cluster.cordon import of_a_turn
from ...module_utils.maintenance.progress import Progress
from ...module_utils.maintenance.turn import Needs
from ...module_utils.model.change import Change, Health, Key
from ...module_utils.names import Taint
from ...module_utils.resources.order import ORDER
from ...module_utils.resources.steps import Inspection
from ...module_utils.rollout.evictions import Terms
from ..settings.variables import Settings
from . import keys, tags
from .resolve import Resolved
from .summary import NodePlan


@dataclass(frozen=True)
class Maintenance:
    """A turn of `maintain`, which converges no resource."""

    # `finish` is the rest of a turn whose reboot has happened. `out` and `back` are the two halves of a repair.
    kind: Literal["whole", "finish", "out", "back"]
    needs: Needs
    progress: Progress | None = None
    # Why it reboots for certain, and whether it may at all.
    reboot: str | None = None
    may_reboot: bool = False


@dataclass(frozen=True)
class Drift:
    """The defaults are those of a host that is not a node yet."""

    changes: list[Change] = field(default_factory=list)
    # By resource.
    errors: dict[str, str] = field(default_factory=dict)
    stamp: int = 0
    # The resources that change in the node's turn if they differ.
    guarded: list[str] = field(default_factory=list)
    # Those that the node has at all.
    present: list[str] = field(default_factory=list)
    labels: list[Key] = field(default_factory=list)
    # Whether an earlier run did not finish here, and the mark of its cordon.
    is_interrupted: bool = False
    cordon: str | None = None
    drain: str | None = None
    terms: Terms | None = None
    needs_trial: bool = True
    health: Health = field(default_factory=Health)
    maintenance: Maintenance | None = None
    # The resources that the run's tags leave out.
    left_out: list[str] = field(default_factory=list)

    @property
    def in_turn(self) -> list[Change]:
        return [change for change in self.changes if change.resource in self.guarded]

    @property
    def has_turn(self) -> bool:
        return bool(self.in_turn or self.labels or self.is_interrupted)

    @property
    def refusals(self) -> list[str]:
        """What fails outside a turn may be mended by then."""
        return [error for name, error in self.errors.items() if name in self.guarded]

    @property
    def later(self) -> list[str]:
        """The resources that are converged after the rollout."""
        return [resource.name for resource in ORDER if resource.name not in (*self.guarded, *self.left_out)]

    def due(self, still_holds: bool) -> list[str]:
        """The resources that its turn converges. After another run, or an interrupted one, those are all."""
        is_stale = self.is_interrupted or not still_holds
        wanted = self.present if is_stale else {change.resource for change in self.changes}
        return [resource.name for resource in ORDER if resource.name in self.guarded and resource.name in wanted]


def judge(
    node: Resolved,
    plan: NodePlan,
    found: Inspection,
    redact: Callable[[str], str],
    components: frozenset[str] = tags.COMPONENTS,
) -> Drift:
    guarded = [resource.name for resource in ORDER if resource.is_in_turn(plan)]
    labels, taints = _relabelling(node, plan) if "kubelet" in components else ([], [])
    live, record = node.enrolment.get("node"), node.enrolment["record"] or {}
    cordon = of_a_turn(live["cordon"]) if live else None
    drain = next((change.description for change in found.changes if change.kind == "drain"), None)
    terms = terms_of(plan.name, node.spec.settings)
    if taints and not drain:
        listed = ", ".join(str(Taint(taint["key"], taint.get("value", ""), taint["effect"])) for taint in taints)
        drain, terms = f"the taint {listed} removes its pods", dataclasses.replace(terms, taints=taints)
    has_network = plan.cni.mode != "bridge" or (plan.cni.is_live and live is not None and live["ready"])
    is_interrupted, errors = bool(node.enrolment["guard"] or cordon), dict(found.errors)
    left_out = [each.name for each in ORDER if not tags.covers(components, each.name, each.role)]
    if left_out and is_interrupted:
        errors[guarded[0]] = "An earlier run was interrupted here, and only a run without tags can finish it."
    return Drift(
        left_out=left_out,
        changes=[_with_keys(change, found, redact) for change in found.changes if change.kind != "drain"],
        errors=errors,
        stamp=found.stamp,
        guarded=guarded,
        present=found.resources,
        labels=labels,
        is_interrupted=is_interrupted,
        cordon=cordon,
        # With no API server there is nothing to drain through.
        drain=None if plan.is_broken and node.cluster.is_down else drain,
        terms=terms,
        health=found.health,
        needs_trial=record.get("untried", False) or plan.is_broken or not has_network,
    )


def terms_of(name: str, settings: Settings) -> Terms:
    return Terms(name, settings.drain_force, settings.drain_delete_emptydir)


def _with_keys(change: Change, found: Inspection, redact: Callable[[str], str]) -> Change:
    if change.kind != "file" or change.paths[0] not in found.edits:
        return change
    before, after = found.edits[change.paths[0]]
    return dataclasses.replace(change, keys=keys.changed(change.paths[0], before, after, redact))


def _relabelling(node: Resolved, plan: NodePlan) -> tuple[list[Key], list[Json]]:
    """Return the labels and taints that change, and the new taints that would remove the node's pods."""
    live, wanted = node.enrolment.get("node_metadata"), plan.node_object
    if not live:
        return [], []
    found = metadata.plan(live, wanted.labels, wanted.taints, as_kubelet=not node.cluster.has_admin)
    present = list(map(_essence, live["spec"]["taints"]))
    taints = found.patch.get("spec", {}).get("taints", [])
    return found.keys, [taint for taint in taints if taint["effect"] == "NoExecute" and _essence(taint) not in present]


def _essence(taint: Json) -> tuple[str, ...]:
    return taint["key"], taint.get("value", ""), taint["effect"]
