"""Words what drains do to the workloads: for the plan's table, and for a refusal."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from ...module_utils.errors import some_of
from ...module_utils.workloads.fate import SCRATCH, YIELDS, Cause, Drained, Obstacle

# Of each kind, in one row of the table.
_MOST_LINES = 3

_CAUSES: dict[Cause, str] = {
    "no slack": "it allows no eviction",
    "overlap": "its pods are under another budget too",
    "no replacement": "the pods that it lets go cannot be replaced",
    "used up": "it allows no eviction at present",
}
_REMEDIES: dict[Cause, str] = {
    "no slack": "Add a replica, or loosen the budget.",
    "overlap": "Kubernetes evicts no such pod, so leave each under one budget.",
    "no replacement": "Give them another node that takes them, drain fewer nodes at once, or loosen the budget.",
}
_OBSTACLES: dict[Obstacle, str] = {
    "volume": "its volume",
    "selector": "its node selector or affinity",
    "taints": "taints",
    "cordons": "cordons or node conditions",
    "requests": "its requests",
}


def refusals(drains: Mapping[str, Drained]) -> Iterator[str]:
    """One for each budget that is certain to stop a drain, however many nodes it holds."""
    held: dict[tuple[str, Cause], dict[str, list[str]]] = defaultdict(dict)
    for node, drained in drains.items():
        for hold in drained["budgets"]:
            if hold["certain"]:
                held[hold["budget"], hold["cause"]][node] = hold["pods"]
    for (budget, cause), by_node in held.items():
        pods = some_of([pod for own in by_node.values() for pod in own])
        yield (
            f"The disruption budget {budget} would stop the drain of {some_of(list(by_node))}: {_CAUSES[cause]} "
            f"({pods}). {_REMEDIES[cause]} If something changes it once a node is cordoned, annotate it with "
            f'{YIELDS}: "true".'
        )


def evictions(verb: str, counts: list[int]) -> str:
    """`counts` has a number for each node of a row."""
    total = sum(counts)
    most = f", at most {max(counts)} from a node" if len(counts) > 1 and total else ""
    pods = "pod" if total == 1 else "pods"
    return f"{verb} {total or 'no'} {pods}{most}"


def lines(drains: Mapping[str, Drained], names_hosts: bool) -> Iterator[str]:
    """The first few findings of each kind, the gravest first. `drains` is by host."""
    for find, others in _KINDS:
        hosts_of: dict[str, dict[str, None]] = defaultdict(dict)
        for host, drained in drains.items():
            for text in find(drained):
                hosts_of[text][host] = None
        # A count takes a line too.
        shown = len(hosts_of) if len(hosts_of) <= _MOST_LINES + 1 else _MOST_LINES
        for text, hosts in list(hosts_of.items())[:shown]:
            yield f"{some_of(list(hosts), 2)}: {text}" if names_hosts else text
        if shown < len(hosts_of):
            yield f"and {len(hosts_of) - shown} more {others}"


def _holds(drained: Drained, certain: bool) -> Iterator[str]:
    verb = "blocks" if certain else "may block"
    for hold in drained["budgets"]:
        if hold["certain"] == certain:
            yield f"the budget {hold['budget']} {verb} the drain: {_CAUSES[hold['cause']]}"


def _outages(drained: Drained) -> Iterator[str]:
    for outage in drained["outages"]:
        lost = "its only replica" if outage["replicas"] == 1 else f"all its {outage['replicas']} replicas at once"
        yield f"{outage['workload']} loses {lost}"


def _unplaceable(drained: Drained) -> Iterator[str]:
    for pod in drained["unplaceable"]:
        yield f"{pod['pod']} fits on no other node, because of {_OBSTACLES[pod['obstacle']]}"


def _data(drained: Drained, is_lost: bool) -> Iterator[str]:
    for data in drained["local_data"]:
        if (data["kind"] in SCRATCH) == is_lost:
            verb = "loses the data in" if is_lost else "leaves behind the data in"
            yield f"{data['pod']} {verb} its volume {data['volume']} ({data['kind']})"


_KINDS: tuple[tuple[Callable[[Drained], Iterable[str]], str], ...] = (
    (lambda drained: _holds(drained, certain=True), "budgets block a drain"),
    (lambda drained: _holds(drained, certain=False), "budgets may block a drain"),
    (_outages, "workloads lose all their replicas"),
    (_unplaceable, "pods fit on no other node"),
    (lambda drained: _data(drained, is_lost=True), "volumes lose their data"),
    (lambda drained: _data(drained, is_lost=False), "volumes stay behind"),
)
