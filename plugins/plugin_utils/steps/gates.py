"""Holds a batch until the conditions of kube_cluster_gates are true."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Refused
from ...module_utils.poller import Deadline, NotYet, poll
from ...module_utils.rollout import conditions as objects
from .. import conditions, slots
from ..action import Action
from ..plan.summary import NodePlan
from ..waiting import announced

_AWAITED = "kube_cluster_gates (kube_gate_timeout)"
Gate = dict[str, Any]


def _gates(nodes: Iterable[NodePlan | None]) -> list[Gate]:
    return list({repr(gate): gate for node in nodes if node for gate in node.around.gates}.values())


def _look(action: Action, gates: list[Gate]) -> tuple[list[str], list[str]]:
    """Return what is not true, and that part of it which no wait would mend."""
    subjects = [objects.Subject(g["api_version"], g["kind"], g.get("namespace"), g.get("name")) for g in gates]
    closed, mistakes = [], []
    answers = action.as_administrator(objects.read, objects.Reading(action.admin_kubeconfig, subjects))
    for gate, subject, seen in zip(gates, subjects, answers, strict=True):
        faults = [seen.obstacle]
        if seen.found is not None:
            is_secret = subject.kind == "Secret"
            faults = list(filter(None, (conditions.fault(query, seen.found, is_secret) for query in gate["that"])))
        closed += [f"{subject}: {fault}" for fault in faults]
        if seen.is_mistake:
            mistakes.append(closed[-1])
    return closed, mistakes


def check(action: Action, nodes: Iterable[NodePlan]) -> None:
    """Refuse a gate that could never open, before any change."""
    if not action.cluster.has_admin:
        raise Refused("This run", ["kube_cluster_gates needs a control plane in reach, or kube_api_kubeconfig."])
    if not (action.cluster.is_down or action.cluster.init_host):
        closed, mistakes = _look(action, _gates(nodes))
        if mistakes:
            raise Refused("This run", [f"kube_cluster_gates: {mistake}" for mistake in mistakes])
        if closed:
            action.changes.warn(f"kube_cluster_gates holds the rollout for now. {'; '.join(closed)}")


def wait(action: Action) -> None:
    hosts = [] if action.check_mode else [host for host in action.args["hosts"] if _is_held(action, host)]
    gates = _gates(slots.PLANNED.get(host).node for host in hosts)
    if not gates:
        return

    def passed() -> None:
        try:
            closed, _ = _look(action, gates)
        except KubeError as error:
            raise NotYet(str(error)) from None
        if closed:
            raise NotYet("; ".join(closed))

    with announced(action.host, _AWAITED):
        poll(passed, _AWAITED, Deadline(action.settings.gate_timeout), interval=2)


def _is_held(action: Action, host: str) -> bool:
    """What a node that is down, drained or out of service does to a gate must not keep it so."""
    if not action.is_in_turn:
        return True
    drift, node, is_before = slots.DRIFT.get(host), slots.PLANNED.get(host).node, action.args["moment"] == "before"
    kind = drift.maintenance.kind if drift.maintenance else None
    if is_before:
        return not (drift.is_interrupted or kind == "back" or (node and node.is_broken))
    return kind != "out" and host not in slots.SCHEDULE.get().without_api
