"""The audit's row for one host."""

from __future__ import annotations

import textwrap
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, timedelta
from typing import Any

from ...module_utils.cluster.cordon import is_out_of_service
from ...module_utils.cluster.sync import Synced
from ...module_utils.model.change import Change, Finding
from ...module_utils.model.observed import Enrolment
from ...module_utils.resources.order import BY_NAME
from ...module_utils.system.restore import STATE_FILE
from ...module_utils.versions import reported_version
from ..plan import benchmark
from ..plan.drift import Drift
from ..plan.summary import NodePlan, Planned
from . import table, words

HEADER = ("NODES", "STATE", "VERSION", "CERTIFICATES END", "FINDINGS")
_SOON = timedelta(days=30)
# Nothing renews a CA, and to replace one takes planning.
_SOON_FOR_A_CA = timedelta(days=180)


@dataclass(frozen=True)
class Row:
    name: str | None
    state: str
    version: str | None = None
    certificates_end: str | None = None
    findings: list[Finding] = field(default_factory=list)
    # The day on which each ends, by its file.
    certificates: dict[str, str] = field(default_factory=dict)
    # Of a control plane's backups and its etcd.
    figures: dict[str, int | str | None] = field(default_factory=dict)
    # These two are no drift.
    notices: list[str] = field(default_factory=list)
    benchmark: dict[str, bool] = field(default_factory=dict)
    # Of a node that could be adopted.
    variables: dict[str, Any] | None = None


def row(
    planned: Planned, enrolment: Enrolment, drift: Drift | None, error: str | None, nodes: Synced, server: str | None
) -> Row:
    """`error` is why the host has no plan or no inspection, and `server` is the API server's version."""
    node, state = planned.node, "drift"
    found = [Finding("inventory", problem) for problem in planned.problems]
    if node and not node.is_member:
        state, found = "not a node", [Finding("node", "this host has not joined"), *found]
    elif node and node.lost_its_state:
        found.append(Finding("file", f"{STATE_FILE} is missing, empty or damaged; a run makes it anew"))
    elif node and node.is_foreign:
        state, found = "not adopted", [Finding("node", "plain kubeadm made this node; the report has its variables")]
    else:
        # A problem of the inventory may be why the host could not be inspected.
        if error and not found:
            found.append(Finding("error", error))
        if node:
            found += [*of_drift(drift or Drift()), *of_node(node, enrolment, server), *_of_cluster(node.name, nodes)]
    live = enrolment.get("node")
    return Row(
        name=node.name if node else None,
        state=state if found else "ok",
        version=live["version"] if live else None,
        certificates_end=min(enrolment.get("certificates", {}).values(), default=None),
        findings=found,
        certificates=enrolment.get("certificates", {}),
        figures=drift.health.figures if drift else {},
        notices=node.notices if node else [],
        benchmark=node.benchmark if node else {},
        variables=node.variables if node else None,
    )


def lines(rows: Mapping[str, Row], strays: Sequence[str]) -> list[str]:
    """Hosts that share a row show the earliest end of their certificates."""
    found: list[tuple[Sequence[str], Sequence[str], Sequence[str]]] = []
    for hosts in table.alike(rows, lambda row: (row.state, row.version, *row.findings)):
        first, end = rows[hosts[0]], min(filter(None, (rows[host].certificates_end for host in hosts)), default="")
        found.append((hosts, [first.state, first.version or "", end], [finding.detail for finding in first.findings]))
    if strays:
        found.append((strays, ["no host", "", ""], ["this Node is not in the inventory"]))
    return [*table.table(HEADER, found), *_of_control_planes(rows), *_of_certificates(rows), *_of_benchmark(rows)]


def _of_benchmark(rows: Mapping[str, Row]) -> list[str]:
    found = []
    for hosts in table.alike({host: row.benchmark for host, row in rows.items() if row.benchmark}, repr):
        checks = rows[hosts[0]].benchmark
        failed = textwrap.wrap(" ".join(number for number, passes in checks.items() if not passes), 60)
        found.append((hosts, [f"{sum(checks.values())} of {len(checks)}"], failed))
    return ["", *table.table((benchmark.TITLE.upper(), "PASSED", "NOT PASSED"), found)] if found else []


def _of_control_planes(rows: Mapping[str, Row]) -> list[str]:
    def size(figures: Mapping[str, Any]) -> str:
        return f"{figures['etcd_size'] >> 20} of {figures['etcd_quota'] >> 20} MiB" if "etcd_size" in figures else ""

    found = [
        ([host], [str(row.figures["last_backup"] or "none")], [size(row.figures)])
        for host, row in rows.items()
        if row.figures
    ]
    return ["", *table.table(("CONTROL PLANE", "LAST BACKUP", "ETCD"), found)] if found else []


def _of_certificates(rows: Mapping[str, Row]) -> list[str]:
    """Each has one line, with its earliest end on any host."""
    hosts = defaultdict(list)
    for host, row in rows.items():
        for path, end in row.certificates.items():
            hosts[path].append((end, host))
    found = [([path], [min(ends)[0]], [min(ends)[1]]) for path, ends in sorted(hosts.items())]
    return ["", *table.table(("CERTIFICATE", "FIRST END", "ON"), found)] if found else []


def of_drift(drift: Drift) -> Iterator[Finding]:
    yield from (Finding("error", error) for error in drift.errors.values())
    yield from drift.health.findings
    for change in (change for change in drift.changes if not change.is_consequence):
        resource = BY_NAME[change.resource]
        if change.kind == "file":
            keys = [f"{words.of_key(resource.name, key)}, in {change.paths[0]}" for key in change.keys]
            details = keys or [f"{change.paths[0]} differs from the inventory"]
            yield from (Finding(resource.file_finding, detail) for detail in details)
        else:
            yield _pending(resource.finding or ("process" if change.restarts else "host"), change)


def _pending(kind: str, change: Change) -> Finding:
    keys = f" ({'; '.join(words.of_change(change))})" if change.keys else ""
    return Finding(kind, f"a run would {change.description}{keys}")


def _of_cluster(name: str, nodes: Synced) -> Iterator[Finding]:
    if name in nodes.problems:
        yield Finding("process", nodes.problems[name])
    yield from (_pending("node", change) for change in nodes.pending if change.node == name)


def of_node(node: NodePlan, enrolment: Enrolment, server: str | None) -> Iterator[Finding]:
    if node.cni.needs_peers:
        yield from (Finding("routes", text) for text in enrolment.get("route_gaps", ()))
    if enrolment.get("api_is_down"):
        yield Finding("process", "its API server is not healthy")
    if (enrolment["record"] or {}).get("untried"):
        yield Finding("node", "no run has seen a pod work on this node")
    if node.as_adopted:
        edited = enrolment.get("edited_since_start", ())
        yield from (Finding("process", f"{path} changed after the kubelet started") for path in edited)
    yield from node.control_plane_findings
    if guard := enrolment["guard"]:
        state = f"undid a change at {guard['restored']}" if guard["restored"] else "has a change under way"
        yield Finding("undo", f"the node {state}")
    live = enrolment.get("node")
    if not live:
        yield Finding("node", enrolment.get("error") or "the cluster has no Node for this host")
    elif is_out_of_service(live):
        yield Finding("node", "it is out of service; return it with kube_maintenance_back")
    elif not live["ready"]:
        yield Finding("node", "the Node is not Ready")
    kubelet = live["version"] if live else None
    if kubelet and server and reported_version(kubelet).series != reported_version(server).series:
        yield Finding("skew", f"the kubelet is {kubelet}, and the API server {server}")
    for path, end in enrolment.get("certificates", {}).items():
        if end < str(date.today() + (_SOON_FOR_A_CA if path.endswith("ca.crt") else _SOON)):
            yield Finding("certificate", f"{path} {'expired' if end < str(date.today()) else 'expires'} on {end}")
