"""Decides what `maintain` does on each node, and where an interrupted round goes on."""

from __future__ import annotations

import dataclasses
import os
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from ...module_utils.cluster.cordon import REPAIR, is_out_of_service, of_a_turn
from ...module_utils.errors import KubeError, some_of
from ...module_utils.maintenance import defragment, progress, updates
from ...module_utils.maintenance.progress import Progress
from ...module_utils.maintenance.turn import HOST, Needs
from ...module_utils.model.change import Change
from ...module_utils.model.observed import NodeFacts
from ...module_utils.system.state import digest
from ..settings.variables import Settings
from .cluster import Cluster
from .drift import Drift, Maintenance, terms_of
from .resolve import Resolved
from .summary import NodePlan

# In a Change, in place of a resource's name.
PACKAGES, TASKS, REBOOT, ETCD, OUT, BACK = NAMES = (
    "package",
    "tasks",
    "reboot",
    "etcd",
    "out of service",
    "in service",
)
# After that, what a node was given in an unfinished round is too old to pass it over.
RESUMED_FOR = 7 * 86400
UNSURE = "if the packages or your tasks then need it"
_BOOTSTRAP = "Run the playbook baremetal.kube.bootstrap first, or leave it out with --limit."


@dataclass(frozen=True)
class Round:
    id: int
    # Those that an earlier run began on some host of this one, and did not finish.
    unfinished: list[int]


def round_of(nodes: Mapping[str, NodePlan], cluster: Cluster, now: float) -> Round:
    live, unfinished = cluster.live.get("nodes", {}), set()
    for facts in filter(None, (live.get(node.name) for node in nodes.values())):
        found = progress.parse(facts["maintenance"])
        if found and found.state != "done" and not is_out_of_service(facts) and now - found.round < RESUMED_FOR:
            unfinished.add(found.round)
    return Round(max(unfinished, default=int(now)), sorted(unfinished))


def run_problems(
    nodes: Mapping[str, NodePlan], absent: Collection[str], cluster: Cluster, settings: Settings, hosts: Collection[str]
) -> Iterator[str]:
    """`hosts` are all of the play, and `absent` those of them that did not answer."""
    if cluster.is_down or not cluster.has_admin or cluster.init_host:
        yield f"Maintenance needs a working API, by a control plane or kube_api_kubeconfig. {cluster.obstacle or ''}"
    named = {"out": settings.maintenance_out, "back": settings.maintenance_back}
    for name, given in named.items():
        if unknown := [host for host in given if host not in hosts]:
            yield f"kube_maintenance_{name}: {some_of(unknown)} is not a node of this run. Give inventory names."
    if both := [host for host in named["out"] if host in named["back"]]:
        yield f"{some_of(both)} is in both kube_maintenance_out and kube_maintenance_back."
    if lost := [host for host in absent if concerns(host, settings)]:
        yield f"{some_of(lost)} did not answer, so no more nodes are drained. To go on without it, use --limit."


def concerns(host: str, settings: Settings) -> bool:
    named = [*settings.maintenance_out, *settings.maintenance_back]
    return not named or host in named


def facts_of(node: Resolved) -> NodeFacts | None:
    """A kubelet whose credentials were in memory cannot ask for its Node after a boot."""
    return node.enrolment.get("node") or node.cluster.live.get("nodes", {}).get(node.spec.name)


def node_problems(node: Resolved, plan: NodePlan) -> Iterator[str]:
    guard = node.enrolment["guard"]
    if not (plan.is_managed and facts_of(node)):
        yield f"This host is not a node that a run has set up. {_BOOTSTRAP}"
    elif guard and not (guard["restored"] or guard["maintenance"]):
        yield f"A change by the run {guard['owner']} has not finished on this node. {_BOOTSTRAP}"


def judge(node: Resolved, plan: NodePlan, needs: Needs, current: Round) -> Drift:
    facts, settings = facts_of(node), node.spec.settings
    assert facts
    mark = facts["cordon"]
    cordon = of_a_turn(mark)
    idle = Drift(
        guarded=list(NAMES),
        is_interrupted=bool(node.enrolment["guard"] or cordon),
        cordon=cordon,
        # A kubelet that is down never confirms that its pods have left.
        terms=dataclasses.replace(terms_of(plan.name, settings), is_running=facts["ready"]),
        needs_trial=False,
    )
    if node.inventory_name in settings.maintenance_back:
        # One that was uncordoned by hand has not had its checks and its tasks.
        return _back(idle, needs, is_out=mark == REPAIR)
    if is_out_of_service(facts):
        # Only its lock can be left of the turn that took it out.
        is_left = idle.is_interrupted and node.inventory_name in settings.maintenance_out
        return dataclasses.replace(idle, is_interrupted=is_left, maintenance=Maintenance("out", needs))
    if node.inventory_name in settings.maintenance_out:
        return _out(idle, plan, needs)
    found = _in_round(idle, plan, settings, needs, _standing(facts, settings, current))
    error = needs.error
    if plan.is_broken or plan.has_expired or not node.enrolment.get("node"):
        error = f"This node is unhealthy, so it could not be checked after a reboot. {_BOOTSTRAP}"
    assert found.maintenance
    return dataclasses.replace(found, errors={TASKS: error}) if error and found.maintenance.kind == "whole" else found


def _standing(facts: NodeFacts, settings: Settings, current: Round) -> Progress:
    files = [list(map(os.path.basename, each)) for each in (settings.before_node_tasks, settings.after_node_tasks)]
    work = digest([settings.maintenance_reboot, settings.maintenance_packages, files])[:16]
    earlier = progress.parse(facts["maintenance"])
    if earlier and earlier.round in current.unfinished and earlier.work == work:
        return dataclasses.replace(earlier, round=current.id)
    return Progress(current.id, work, "due")


def _tasks(plan: NodePlan, before: bool = True, after: bool = True) -> list[Change]:
    files = [*(plan.around.before if before else ()), *(plan.around.after if after else ())]
    return [Change("action", f"run {os.path.basename(path)}", TASKS) for path in files]


def _out(idle: Drift, plan: NodePlan, needs: Needs) -> Drift:
    return dataclasses.replace(
        idle,
        changes=[Change("action", "it stays cordoned", OUT), *_tasks(plan, after=False)],
        drain="it goes out of service",
        maintenance=Maintenance("out", needs),
    )


def _back(idle: Drift, needs: Needs, is_out: bool) -> Drift:
    changes = [Change("action", "it returns to service", BACK)] if is_out else []
    return dataclasses.replace(
        idle, changes=changes, cordon=REPAIR if is_out else idle.cordon, maintenance=Maintenance("back", needs)
    )


def _in_round(idle: Drift, plan: NodePlan, settings: Settings, needs: Needs, standing: Progress) -> Drift:
    if standing.state == "done" or (standing.state == "rebooting" and standing.boot != needs.boot):
        is_open = idle.is_interrupted or standing.state != "done"
        return dataclasses.replace(idle, is_interrupted=is_open, maintenance=Maintenance("finish", needs, standing))
    changes = [Change("action", updates.words(needs.packages), PACKAGES, keys=needs.packages)] if needs.packages else []
    changes += _tasks(plan)
    mode = settings.maintenance_reboot
    reboot = {"always": "kube_maintenance_reboot is always", "if_needed": needs.reboot}.get(mode)
    # dpkg may have unpacked them all before an interruption, and configured none.
    has_packages = needs.packages or (idle.is_interrupted and settings.maintenance_packages)
    may_reboot = bool(reboot) or (mode == "if_needed" and bool(has_packages or plan.around.before))
    if may_reboot:
        changes.append(Change("action", f"reboot: {reboot or UNSURE}", REBOOT, restarts=[HOST]))
    drain = "maintenance" if changes or idle.is_interrupted else None
    if needs.defragment:
        changes.append(Change("action", defragment.WORDS, ETCD))
    return dataclasses.replace(
        idle,
        changes=changes,
        drain=drain,
        maintenance=Maintenance(
            "whole", needs, dataclasses.replace(standing, state="due", boot=None), reboot, may_reboot
        ),
    )


def notes(nodes: Mapping[str, NodePlan], drifts: Mapping[str, Drift], cluster: Cluster) -> dict[str, Progress]:
    """Return what the Nodes must say before the first turn, so that a later run can tell who has had one."""
    live, wanted = cluster.live["nodes"], {}
    for host, node in nodes.items():
        drift, earlier = drifts[host], progress.parse(live[node.name]["maintenance"]) if node.name in live else None
        own = drift.maintenance.progress if drift.maintenance else None
        if own and not drift.has_turn and own.state != "done":
            own = dataclasses.replace(own, state="done") if earlier and earlier.state != "done" else None
        if own and own != earlier:
            wanted[node.name] = own
    return wanted


def require_quorum(nodes: Mapping[str, NodePlan], drifts: Mapping[str, Drift], cluster: Cluster) -> None:
    """A control plane that is out of service may lose its power at any time, so it counts as lost."""
    heads = {name: facts for name, facts in cluster.live["nodes"].items() if facts["control_plane"]}
    kinds = {
        node.name: work.kind
        for host, node in nodes.items()
        if node.control_plane and drifts[host].has_turn and (work := drifts[host].maintenance)
    }
    out = {name for name, facts in heads.items() if is_out_of_service(facts)}
    out |= {name for name, kind in kinds.items() if kind == "out"}
    at_once = len(out) + ("whole" in kinds.values())
    if set(kinds.values()) & {"out", "whole"} and at_once > max(1, (len(heads) - 1) // 2):
        raise KubeError(
            f"With {some_of(sorted(out))} out of service, the {len(heads)} control planes cannot spare as many as this "
            "run would stop. Return one with kube_maintenance_back first, or leave them out with --limit."
        )
