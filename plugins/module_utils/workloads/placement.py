"""Follows the pods through a rollout, twice: as it will probably go, and as it would at the very best.

The first is what a plan shows. Only what fails in the second is certain, since the scheduler chooses as it likes.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from .admission import Admission, ignores_cordons
from .census import Census, Pod, Shape
from .fate import Obstacle, Turn
from .space import Space


@dataclass(eq=False)
class Move:
    """A pod that a drain evicts, or by then its replacement."""

    pod: Pod
    node: str
    # Whether an earlier batch has sent it here, and whether it could have gone elsewhere too.
    is_second: bool = False
    is_guess: bool = False
    # What keeps its replacement from every other node.
    obstacle: Obstacle | None = None

    @property
    def is_scheduled(self) -> bool:
        """Whether it has a replacement, which needs another node."""
        return not (self.pod.workload.is_bare or _comes_back(self.pod))


class Placement:
    def __init__(self, census: Census) -> None:
        self._names = [node.name for node in census.nodes]
        self._admission = Admission(census.nodes)
        self._likely, self._best = (Space([node.allocatable for node in census.nodes]) for _ in range(2))
        self._due: dict[str, list[Move]] = defaultdict(list)
        self._lowest_priority = min((pod.shape.priority for pod in census.pods if pod.is_live), default=0)
        # The nodes that are being drained, those that have been, and those whose turn may have given them more room.
        self._draining = self._emptied = self._grown = 0
        # Whether a turn has changed a node's labels or taints, and left its pods on it.
        self._has_stragglers = False
        for pod in census.pods:
            if pod.is_live and pod.node in self._admission.numbers:
                number = self._admission.numbers[pod.node]
                self._likely.occupy(number, pod.shape.requests)
                if not pod.is_finite:
                    self._best.occupy(number, pod.shape.requests)
                if pod.is_due:
                    self._due[pod.node].append(Move(pod, pod.node))

    def drain(self, batch: Sequence[Turn]) -> list[Move]:
        """Cordon the batch, and find other nodes for its pods, the hardest to place first."""
        names = [turn.node for turn in batch if turn.drain]
        self._draining = self._admission.named(names)
        moves = [move for name in names for move in self._due.pop(name, ())]
        scheduled = [move for move in moves if move.is_scheduled]
        choices = {
            shape: self._open_to(shape) & ~self._admission.away for shape in {move.pod.shape for move in scheduled}
        }
        ranks = {shape: _rank(shape, nodes) for shape, nodes in choices.items()}
        for move in sorted(scheduled, key=lambda move: ranks[move.pod.shape]):
            shape, nodes = move.pod.shape, choices[move.pod.shape]
            # The scheduler prefers the emptiest nodes.
            target = self._likely.place(shape.requests, nodes, self._emptied)
            if target is None:
                move.obstacle = self._admission.obstacle(shape, self._admission.everyone ^ self._draining)
            else:
                name, had_choice = self._names[target], nodes != 1 << target
                self._due[name].append(Move(move.pod, name, True, move.is_guess or had_choice))
        return moves

    def end(self, batch: Sequence[Turn], moves: Sequence[Move]) -> list[Move]:
        """Give the batch's nodes back. Return the moves of pods that cannot return to theirs."""
        for turn in batch:
            self._admission.end(turn)
            self._has_stragglers |= turn.labels is not None and not turn.drain
        self._grown |= self._admission.named(turn.node for turn in batch if turn.may_grow)
        self._emptied, self._draining = self._emptied | self._draining, 0
        admitting = {shape: self._admission.admitting(shape) for shape in {move.pod.shape for move in moves}}
        exiled = []
        for move in (move for move in moves if not _comes_back(move.pod)):
            pod, home = move.pod, self._admission.numbers[move.node]
            may_return = not pod.workload.is_bare and admitting[pod.shape] >> home & 1
            if not (move.obstacle and may_return):
                self._likely.vacate(home, pod.shape.requests)
            if not (move.is_second or pod.is_finite):
                self._best.vacate(home, pod.shape.requests)
            if not may_return:
                exiled.append(move)
        return exiled

    def surely_unplaced(self, shape: Shape, count: int) -> int:
        """How many of these replacements find no node during this batch, even with all free room to themselves."""
        nodes = self._open_to(shape)
        may_preempt = shape.may_preempt and shape.priority > self._lowest_priority
        if shape.has_own_scheduler or nodes & self._grown or (nodes and may_preempt):
            return 0
        taken = [node for _ in range(count) if (node := self._best.place(shape.requests, nodes)) is not None]
        for node in taken:
            self._best.vacate(node, shape.requests)
        return count - len(taken)

    def surely_gone(self, shape: Shape) -> bool:
        """Whether a pod that an earlier batch has sent away for good can run nowhere during this one."""
        return not (self._open_to(shape) or shape.has_own_scheduler or self._has_stragglers)

    def _open_to(self, shape: Shape) -> int:
        return self._admission.admitting(shape) & ~self._draining


def _comes_back(pod: Pod) -> bool:
    """Whether its replacement can run on the cordoned node."""
    return not pod.workload.is_bare and (pod.workload.is_pinned or ignores_cordons(pod.shape))


def _rank(shape: Shape, nodes: int) -> tuple[int, ...]:
    has_choice, demands = bool(nodes & (nodes - 1)), len(shape.selectors) + len(shape.volumes)
    return -shape.priority, has_choice, -demands, -shape.requests.get("cpu", 0), -shape.requests.get("memory", 0)
