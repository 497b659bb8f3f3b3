"""Which nodes a pod may go to, by labels, volumes, taints and cordons. A set of nodes is an integer, as in space.py."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import product
from operator import and_, or_
from typing import Optional

from ..clients.client import Json
from ..cluster import cordon, metadata
from .census import Affinity, Node, Shape
from .fate import Obstacle, Turn

# A toleration's key, value and effect. An empty key or effect, and no value, stand for any.
Pattern = tuple[str, Optional[str], str]

_CORDON = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
# Kubernetes sets these by a node's conditions, and lifts them by itself.
_CONDITIONS = tuple(
    f"node.kubernetes.io/{name}"
    for name in ("not-ready", "unreachable", "network-unavailable", "memory-pressure", "disk-pressure", "pid-pressure")
)


class Admission:
    def __init__(self, nodes: Sequence[Node]) -> None:
        self.numbers = {node.name: number for number, node in enumerate(nodes)}
        self.everyone = (1 << len(nodes)) - 1
        self._excerpts = [node.excerpt for node in nodes]
        self._labelled: dict[str, dict[str, int]] = defaultdict(lambda: defaultdict(int))
        self._has_label: dict[str, int] = defaultdict(int)
        # For the first taint of each node, the second and so on: the nodes that have one, and those whose one a
        # pattern tolerates.
        self._tainted: dict[int, int] = defaultdict(int)
        self._tolerated: dict[tuple[int, Pattern], int] = defaultdict(int)
        for number in range(len(nodes)):
            self._toggle(number)
        cordoned = [node for node in nodes if node.is_cordoned]
        self.cordoned = self.named(node.name for node in cordoned if node.mark in (None, cordon.REPAIR))
        # These take no pod now, but may by the time of a drain.
        self._held = self.named(node.name for node in cordoned) & ~self.cordoned
        self._ailing = self.named(
            node.name for node in nodes if any(taint["key"] in _CONDITIONS for taint in node.excerpt["spec"]["taints"])
        )

    def named(self, names: Iterable[str]) -> int:
        return reduce(or_, (1 << self.numbers[name] for name in names if name in self.numbers), 0)

    @property
    def away(self) -> int:
        return self._held | self._ailing

    def end(self, turn: Turn) -> None:
        """Leave a node as its turn does."""
        number = self.numbers[turn.node]
        if turn.lifts_cordon or turn.drain:
            self._held &= ~(1 << number)
        if turn.lifts_cordon:
            self.cordoned &= ~(1 << number)
        if turn.stays_cordoned:
            self.cordoned |= 1 << number
        if turn.labels is not None:
            before = self._excerpts[number]
            patch = metadata.plan(before, turn.labels, turn.taints, as_kubelet=False).patch
            labels = before["metadata"]["labels"] | patch.get("metadata", {}).get("labels", {})
            self._toggle(number)
            self._excerpts[number] = {
                "metadata": {"labels": {key: value for key, value in labels.items() if value is not None}},
                "spec": patch.get("spec", before["spec"]),
            }
            self._toggle(number)

    def _toggle(self, number: int) -> None:
        """Enter a node in the indexes, or take it out of them."""
        bit, node = 1 << number, self._excerpts[number]
        for key, value in node["metadata"]["labels"].items():
            self._labelled[key][value] ^= bit
            self._has_label[key] ^= bit
        taints = [taint for taint in node["spec"]["taints"] if taint["key"] not in (*_CONDITIONS, _CORDON["key"])]
        for place, taint in enumerate(taint for taint in taints if taint["effect"] != "PreferNoSchedule"):
            self._tainted[place] ^= bit
            for pattern in _patterns_for(taint):
                self._tolerated[place, pattern] ^= bit

    def admitting(self, shape: Shape) -> int:
        """Those that are away are among them."""
        return reduce(and_, (nodes for _, nodes in self._tests(shape)))

    def obstacle(self, shape: Shape, nodes: int) -> Obstacle:
        """Name the test that the last of these nodes fail, for a pod that none of them takes."""
        if not nodes:
            return "cordons"
        for name, passing in self._tests(shape):
            if not (nodes := nodes & passing):
                return name
        return "requests" if nodes & ~self.away else "cordons"

    def _tests(self, shape: Shape) -> Iterator[tuple[Obstacle, int]]:
        for affinity in shape.volumes:
            yield "volume", self._meeting(affinity)
        for affinity in shape.selectors:
            yield "selector", self._meeting(affinity)
        patterns = _patterns_of(shape)
        for place, tainted in self._tainted.items():
            tolerated = reduce(or_, (self._tolerated.get((place, each), 0) for each in patterns), 0)
            yield "taints", self.everyone ^ tainted | tolerated
        yield "cordons", self.everyone if ignores_cordons(shape) else self.everyone ^ self.cordoned

    def _meeting(self, affinity: Affinity) -> int:
        found = 0
        for term in affinity:
            each = [
                *map(self._by_label, term.get("matchExpressions", ())),
                *map(self._by_name, term.get("matchFields", ())),
            ]
            # An empty term matches no node.
            found |= reduce(and_, each) if each else 0
        return found

    def _by_name(self, requirement: Json) -> int:
        nodes = self.named(requirement["values"])
        return nodes if requirement["operator"] == "In" else self.everyone ^ nodes

    def _by_label(self, requirement: Json) -> int:
        key, operator, values = requirement["key"], requirement["operator"], requirement.get("values", ())
        by_value = self._labelled[key]
        if operator in ("Gt", "Lt"):
            values = [value for value in by_value if _is_beyond(value, operator, values[0])]
        if operator in ("Exists", "DoesNotExist"):
            nodes = self._has_label[key]
        else:
            nodes = reduce(or_, (by_value.get(value, 0) for value in values), 0)
        return self.everyone ^ nodes if operator in ("NotIn", "DoesNotExist") else nodes


def ignores_cordons(shape: Shape) -> bool:
    return not _patterns_of(shape).isdisjoint(_patterns_for(_CORDON))


def _is_beyond(value: str, operator: str, bound: str) -> bool:
    if not all(re.fullmatch(r"[-+]?[0-9]+", text) for text in (value, bound)):
        return False
    return int(value) > int(bound) if operator == "Gt" else int(value) < int(bound)


def _patterns_for(taint: Json) -> Iterator[Pattern]:
    return product((taint["key"], ""), (taint.get("value", ""), None), (taint["effect"], ""))


def _patterns_of(shape: Shape) -> set[Pattern]:
    return {
        (
            each.get("key", ""),
            None if each.get("operator") == "Exists" else each.get("value", ""),
            each.get("effect", ""),
        )
        for each in shape.tolerations
    }
