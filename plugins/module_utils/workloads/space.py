"""Which nodes have room for a pod, found without going through the nodes.

A set of nodes is an integer with a bit for each. What is free of a resource is also kept as one such set for each
binary digit of the amount, so that all nodes are compared with a request at once.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

Amounts = Mapping[str, int]


class Space:
    def __init__(self, allocatable: Sequence[Amounts]) -> None:
        self._free = [Counter(amounts) for amounts in allocatable]
        self._digits: dict[str, list[int]] = defaultdict(list)
        # What the digits say of each node, and the nodes of which that is no longer true.
        self._filed: list[Counter[str]] = [Counter() for _ in allocatable]
        self._stale = set(range(len(allocatable)))
        self._latest = 0

    def occupy(self, node: int, requests: Amounts) -> None:
        self._free[node].subtract(requests)
        self._stale.add(node)

    def vacate(self, node: int, requests: Amounts) -> None:
        self._free[node].update(requests)
        self._stale.add(node)

    def fits(self, node: int, requests: Amounts) -> bool:
        return all(self._free[node][resource] >= amount for resource, amount in requests.items())

    def place(self, requests: Amounts, nodes: int, preferred: int = 0) -> int | None:
        """Occupy one of the nodes, and return it."""
        if not ((nodes & preferred or nodes) >> self._latest & 1 and self.fits(self._latest, requests)):
            if not (roomy := nodes and self.with_room(requests, nodes)):
                return None
            self._latest = (roomy & preferred or roomy).bit_length() - 1
        self.occupy(self._latest, requests)
        return self._latest

    def with_room(self, requests: Amounts, nodes: int) -> int:
        while self._stale:
            self._file(self._stale.pop())
        for resource, amount in requests.items():
            digits, enough = self._digits[resource], nodes
            if amount.bit_length() > len(digits):
                return 0
            # From the lowest digit up: a higher one overrules what the lower ones said.
            for position, ones in enumerate(digits):
                enough = enough & ones if amount >> position & 1 else enough | ones
            nodes &= enough
        return nodes

    def _file(self, node: int) -> None:
        bit = 1 << node
        for resource, free in self._free[node].items():
            digits, amount = self._digits[resource], max(free, 0)
            digits += [0] * (amount.bit_length() - len(digits))
            differing, self._filed[node][resource] = amount ^ self._filed[node][resource], amount
            while differing:
                position = differing.bit_length() - 1
                digits[position] ^= bit
                differing ^= 1 << position
