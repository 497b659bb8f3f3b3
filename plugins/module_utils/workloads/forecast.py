"""Tells what each drain of a rollout will do to the workloads."""

from __future__ import annotations

import gc
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from ..clients.client import ApiError, Client
from ..model.change import Eviction
from ..rollout import drain
from ..rollout.evictions import Terms
from ..system.changes import Changes
from . import census
from .budgets import Budget
from .census import Census, Pod, Shape, Workload
from .fate import SCRATCH, Cause, Drained, Forecast, Hold, Outage, Rollout, Turn, Unplaceable
from .placement import Move, Placement

AWAITED = "the API server to list the cluster's pods (kube_drain_timeout)"


def foresee(asked: Rollout, changes: Changes) -> Forecast:
    try:
        return of(Client.from_kubeconfig(asked.kubeconfig), asked.batches, asked.timeout)
    except ApiError as error:
        if error.status != 403:
            raise
        # A drain itself needs fewer rights.
        changes.warn(f"What the drains do to the workloads is not predicted. {error}")
        drain.check(drain.Drains(asked.kubeconfig, _drains(asked.batches), "", asked.timeout), changes)
        return Forecast()


def of(client: Client, batches: Sequence[Sequence[Turn]], timeout: float) -> Forecast:
    # This makes millions of objects and no cycles, and each collection would walk all that are kept.
    gc.disable()
    try:
        return _follow(census.take(client, {terms.name: terms for terms in _drains(batches)}, timeout), batches)
    finally:
        gc.enable()


def _drains(batches: Sequence[Sequence[Turn]]) -> list[Terms]:
    return [turn.drain for batch in batches for turn in batch if turn.drain]


def _follow(found: Census, batches: Sequence[Sequence[Turn]]) -> Forecast:
    due = defaultdict(list)
    for pod in found.pods:
        if pod.is_due:
            due[pod.node].append(pod)
    forecast, placement, names = Forecast(), Placement(found), {node.name for node in found.nodes}
    judge = _Judge(placement)
    for batch in ([turn for turn in batch if turn.node in names] for batch in batches):
        for terms in _drains([batch]):
            forecast.drains[terms.name] = _drained(due[terms.name])
            forecast.losses[terms.name] = list(_losses(terms, due[terms.name]))
        moves = placement.drain(batch)
        for move in moves:
            if move.obstacle:
                left = Unplaceable(pod=move.pod.title, workload=move.pod.workload.title, obstacle=move.obstacle)
                forecast.drains[move.node]["unplaceable"].append(left)
        for node, hold in judge.holds(moves):
            forecast.drains[node]["budgets"].append(hold)
        for node, outage in _outages(moves):
            forecast.drains[node]["outages"].append(outage)
        judge.note(placement.end(batch, moves))
    return forecast


def _drained(pods: Sequence[Pod]) -> Drained:
    return Drained(
        evictions=[Eviction(pod=pod.title, workload=pod.workload.title) for pod in pods],
        budgets=[],
        outages=[],
        unplaceable=[],
        local_data=[data for pod in pods if pod.is_live for data in pod.data],
    )


def _losses(terms: Terms, pods: Sequence[Pod]) -> Iterator[str]:
    live = [pod for pod in pods if pod.is_live]
    scratch = {pod.title: [each["volume"] for each in pod.data if each["kind"] in SCRATCH] for pod in live}
    return terms.refusals([pod.title for pod in live if pod.workload.is_bare], scratch)


def _outages(moves: Sequence[Move]) -> Iterator[tuple[str, Outage]]:
    leaving: dict[Workload, list[Move]] = defaultdict(list)
    for move in moves:
        if move.pod.is_ready and not (move.is_guess or move.pod.is_finite):
            leaving[move.pod.workload].append(move)
    for workload, own in leaving.items():
        covered = Counter(budget for move in own for budget in move.pod.budgets)
        if len(own) == workload.ready and all(count <= budget.slack for budget, count in covered.items()):
            for node in dict.fromkeys(move.node for move in own):
                yield node, Outage(workload=workload.title, replicas=len(own))


def _is_guarded(pod: Pod) -> bool:
    """Whether the API server asks a budget before it evicts the pod."""
    if pod.is_pending or not pod.budgets:
        return False
    return len(pod.budgets) > 1 or pod.is_ready or not pod.budgets[0].frees_unready


def _stays_as_it_is(pod: Pod) -> bool:
    return not (pod.is_finite or pod.workload.has_operator or any(budget.may_yield for budget in pod.budgets))


class _Judge:
    """Of the budgets, batch by batch."""

    def __init__(self, placement: Placement) -> None:
        self._placement = placement
        # The pods that earlier batches sent away for good. Those that nothing recreates have no shape.
        self._exiles: dict[Budget, Counter[Shape | None]] = defaultdict(Counter)
        # How many of them are expected to run nowhere.
        self._stranded: Counter[Budget] = Counter()

    def note(self, exiled: Sequence[Move]) -> None:
        for move in exiled:
            pod = move.pod
            for budget in pod.budgets if _is_guarded(pod) else ():
                self._stranded[budget] += _is_lost(move)
                if _stays_as_it_is(pod) and not move.is_second:
                    self._exiles[budget][None if pod.workload.is_bare else pod.shape] += 1

    def holds(self, moves: Sequence[Move]) -> Iterator[tuple[str, Hold]]:
        guarded: dict[tuple[Budget, bool], list[Move]] = defaultdict(list)
        for move in moves:
            for budget in move.pod.budgets if _is_guarded(move.pod) else ():
                guarded[budget, len(move.pod.budgets) > 1].append(move)
        for (budget, is_shared), own in guarded.items():
            first = [move for move in own if not move.is_second]
            firm = [move for move in first if _stays_as_it_is(move.pod)]
            if is_shared or budget.slack < 1:
                yield from _by_node(budget, "overlap" if is_shared else "no slack", first, firm)
            elif self._may_run_out(budget, own):
                is_certain = self._surely_lost(budget, firm) > budget.slack
                lost = [move for move in own if _is_lost(move)] or own
                yield from _by_node(budget, "no replacement", lost, lost if is_certain else [])
            elif not budget.allows_now:
                yield from _by_node(budget, "used up", [m for m in first if m.pod.is_ready or not budget.is_met], [])

    def _may_run_out(self, budget: Budget, moves: Sequence[Move]) -> bool:
        """At worst the pods that are not replaced go first, and then one more has to."""
        return self._stranded[budget] + min(sum(map(_is_lost, moves)) + 1, len(moves)) > budget.slack

    def _surely_lost(self, budget: Budget, moves: Sequence[Move]) -> int:
        """At best they go last."""
        placement = self._placement
        bare = sum(move.pod.workload.is_bare for move in moves)
        shapes = Counter(move.pod.shape for move in moves if move.is_scheduled)
        earlier = [count for shape, count in self._exiles[budget].items() if not shape or placement.surely_gone(shape)]
        return bare + sum(earlier) + sum(placement.surely_unplaced(*each) for each in shapes.items())


def _is_lost(move: Move) -> bool:
    return bool(move.obstacle or move.pod.workload.is_bare)


def _by_node(
    budget: Budget, cause: Cause, moves: Sequence[Move], certain: Sequence[Move]
) -> Iterator[tuple[str, Hold]]:
    pods, doomed = defaultdict(list), {move.node for move in certain}
    for move in moves:
        pods[move.node].append(move.pod.title)
    for node, titles in pods.items():
        yield node, Hold(budget=budget.title, cause=cause, certain=node in doomed, pods=titles)
