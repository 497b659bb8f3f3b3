"""The plan: for each node, the most disruptive thing that the run does to it, and why."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils.kubeadm.enrolment import INIT
from ...module_utils.kubeadm.manifests import COMPONENTS
from ...module_utils.maintenance.turn import HOST
from ...module_utils.model.change import ADOPTION, Change, Eviction
from ...module_utils.resources.order import ORDER
from ...module_utils.workloads.fate import Drained
from ..plan.drift import Drift
from ..plan.summary import NodePlan, Planned
from . import table, words, workloads
from .fate import Fate
from .journal import Entry, Turn

HEADER = ("NODES", "CHANGE", "BECAUSE")
FAILED, REFUSED, STOPPED, NOT_REACHED = UNFINISHED = ("failed", "refused", "stopped", "not reached")
# What the API does not answer without.
_OF_THE_API = {HOST, "etcd", "kube-apiserver"}
_API_OUTAGE = "the API is down meanwhile, as the cluster has no other control plane"


@dataclass(frozen=True)
class History:
    """What the run found on a host before it changed anything, and what its tasks then did there."""

    planned: Planned | None
    drift: Drift | None
    entries: Sequence[Entry]
    turn: Turn | None
    # Whether the host was still in the run at its end.
    is_finished: bool
    fate: Fate | None = None

    @property
    def changes(self) -> list[Change]:
        return [change for entry in self.entries for change in entry.changes]

    @property
    def restarts(self) -> list[str]:
        names = [name for change in self.changes for name in change.restarts]
        return list(dict.fromkeys("control plane" if name in COMPONENTS else name for name in names))

    @property
    def stops_api(self) -> bool:
        changes = [*(self.drift.changes if self.drift else ()), *self.changes]
        is_alone = self.fate is not None and self.fate.serves_alone
        return is_alone and any(_OF_THE_API.intersection(change.restarts) for change in changes)


@dataclass(frozen=True)
class Row:
    name: str | None
    change: str
    restarts: list[str]
    because: list[str]
    notices: list[str]
    # What its drain was predicted to do, and the evictions that the API server then accepted.
    drain: Drained | None = None
    evicted: list[Eviction] = field(default_factory=list)
    api_outage: bool = False


def row(host: History) -> Row:
    node = host.planned.node if host.planned else None
    change, because = _standing(host, node)
    return Row(
        node.name if node else None,
        change,
        sorted(host.restarts),
        list(dict.fromkeys(because)),
        node.notices if node else [],
        host.fate.drained if host.fate else None,
        [change.eviction for change in host.changes if change.eviction],
        host.stops_api,
    )


def lines(rows: Mapping[str, Row]) -> list[str]:
    """Nodes with the same change share a row of the table, whatever their pods are."""
    groups = table.alike(rows, lambda row: (row.change, row.api_outage, *row.because))
    return table.table(HEADER, [(hosts, [rows[hosts[0]].change], _details(rows, hosts)) for hosts in groups])


def _details(rows: Mapping[str, Row], hosts: Sequence[str]) -> list[str]:
    first = rows[hosts[0]]
    details = [*first.because, _API_OUTAGE] if first.api_outage else list(first.because)
    drains = {host: drained for host in hosts if (drained := rows[host].drain)}
    if any(rows[host].evicted for host in hosts):
        details.append(workloads.evictions("evicted", [len(rows[host].evicted) for host in hosts]))
    elif drains:
        verb = "would evict" if first.change in UNFINISHED else "evicts"
        details.append(workloads.evictions(verb, [len(drained["evictions"]) for drained in drains.values()]))
    return [*details, *workloads.lines(drains, names_hosts=len(hosts) > 1)]


def _standing(host: History, node: NodePlan | None) -> tuple[str, list[str]]:
    drift = host.drift
    if not host.entries:
        return FAILED, ["it cannot be reached"]
    if failure := next((entry for entry in host.entries if entry.error), None):
        return FAILED, [f"in the task: {failure.task}", *_after_failure(host.turn)]
    if (host.planned and host.planned.problems) or (drift and drift.refusals) or (host.fate and host.fate.is_refused):
        return REFUSED, ["see the error above"]
    if not (node and drift):
        return NOT_REACHED, ["the run was refused"]
    change, causes = _planned(host, node, drift)
    had_turn = host.turn is not None and host.turn.state == "confirmed"
    if (host.is_finished or _has_nothing_left(host, node, drift)) and (had_turn or not drift.has_turn):
        return change, causes
    return STOPPED if host.changes else NOT_REACHED, causes


def _has_nothing_left(host: History, node: NodePlan, drift: Drift) -> bool:
    """After its turn."""
    left = {change.resource for change in drift.changes} - set(drift.guarded)
    if node.is_foreign:
        left.add(ADOPTION)
    return not drift.needs_trial and left <= {change.resource for change in host.changes}


def _after_failure(turn: Turn | None) -> list[str]:
    if turn and turn.state == "stays":
        return ["maintenance cannot be undone, so a node that was drained stays cordoned"]
    if turn and turn.state == "restoring":
        return ["the run could not undo its change; the node does that itself, at its timer or its next boot"]
    if turn and turn.left:
        return [f"{' and '.join(turn.left)} did not work before either, and so keeps the new files"]
    return ["it is back on its last good files"] if turn and turn.state == "restored" else []


def _planned(host: History, node: NodePlan, drift: Drift) -> tuple[str, list[str]]:
    if node.is_rebuilt:
        return "rebuild", ["it is restored from the backup" if node.step == INIT else "it joins etcd anew"]
    if not node.is_member:
        return "initialise" if node.step == INIT else "join", ["it is not a node yet"]
    causes = words.causes(drift.changes) + [words.of_key("Node", key) for key in drift.labels]
    if drift.is_interrupted:
        causes.append("an earlier run was interrupted here")
    predicted = {change.resource for change in drift.changes}
    predicted |= {ADOPTION, *(resource.module for resource in ORDER if resource.module and resource.name in predicted)}
    later = [change for entry in host.entries if not entry.in_turn for change in entry.changes]
    causes += words.causes([change for change in later if change.resource not in predicted])
    if node.is_foreign:
        causes.append("its state.json is made anew" if node.lost_its_state else "it is adopted")
    if node.lost_its_node:
        return "rejoin", causes
    if drift.drain:
        return "drain", [drift.drain, *causes]
    if host.restarts:
        return f"restart {', '.join(host.restarts)}", causes
    return "files only" if causes else "no change", causes
