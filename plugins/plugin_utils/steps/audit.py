"""Makes the audit's report from what its tasks have found."""

from __future__ import annotations

import dataclasses
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.cluster.sync import Synced
from ...module_utils.model.change import Finding
from .. import slots
from ..action import Action
from ..plan.removal import node_of
from ..plan.summary import Planned
from ..report import audit, table
from ..report.audit import Row
from ..report.journal import JOURNAL, Entry


@dataclass(frozen=True)
class Audited:
    rows: dict[str, Row]
    report: dict[str, Any]
    lines: list[str]
    # The hosts, the Nodes and the problems that keep it from being clean.
    faults: list[str]


def gather(action: Action) -> Audited:
    hosts = list(map(str, action.variables["ansible_play_hosts_all"]))
    survey = slots.SURVEY.find() if any(map(slots.OBSERVED.find, hosts)) else None
    live = survey.cluster.live if survey else {}
    general = list(survey.problems) if survey else []
    general += [f"The Nodes were not audited: {entry.error}" for entry in JOURNAL.all() if entry.error]
    if survey and not live:
        general.append("No control plane or kube_api_kubeconfig answered, so the Nodes were not audited.")
    synced, is_slice = slots.SYNCED.find() or Synced(), bool(action.sliced)
    rows = {host: _row(host, synced, live.get("version")) for host in hosts}
    # The other slices' Nodes have no host here either.
    strays = [] if is_slice else _strays(action, rows)
    faults = [*(host for host, row in rows.items() if row.state != "ok"), *strays, *general]
    nodes = {host: dataclasses.asdict(row) for host, row in rows.items()}
    for node in (node for node in nodes.values() if not node["variables"]):
        del node["variables"]
    report = table.document(
        "audit", nodes, nodes_without_host=strays, problems=general, drift=bool(faults), slice=is_slice
    )
    lines = audit.lines(rows, strays) + general
    if is_slice:
        lines.append("This is a slice of the inventory, so Nodes without a host were not looked for.")
    return Audited(rows, report, lines, faults)


def _strays(action: Action, rows: Mapping[str, Row]) -> list[str]:
    """Hosts that were not asked, or did not answer, claim their Node by the inventory's name or address."""
    nodes, claimed = slots.NODES.find() or {}, {row.name for row in rows.values()}
    for host in action.inventory_hosts if nodes.keys() - claimed else ():
        if host not in rows or not rows[host].name:
            claimed.add(node_of(action.hints_for(host), nodes))
    return sorted(name for name in nodes if name not in claimed)


def _row(host: str, synced: Synced, server: str | None) -> Row:
    observed = slots.OBSERVED.find(host)
    failure = next((entry for entry in JOURNAL.all(host) if entry.error), Entry(""))
    if not observed:
        state = "unreachable" if failure.is_unreachable else "error"
        cause = failure.error or "It was not probed. See the run's output."
        return Row(None, state, findings=[Finding(state, cause.strip().rpartition("\n")[2])])
    planned = slots.PLANNED.find(host) or Planned(None, [], [])
    return audit.row(planned, observed.enrolment, slots.DRIFT.find(host), failure.error, synced, server)
