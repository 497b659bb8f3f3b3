"""What the forecast of a run's drains is asked, and what it answers. Reports hold the answer as it is."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

from ..clients.client import Json
from ..clients.kubeconfig import Credential
from ..model.change import Eviction
from ..rollout.evictions import Terms

# On a disruption budget: something lifts it, or moves its pods, once their node is cordoned.
YIELDS = "kube.baremetal/yields-to-drains"
# The kinds of local data that go with their pod. The others stay on the node.
SCRATCH = ("emptyDir", "ephemeral")

Cause = Literal["no slack", "overlap", "no replacement", "used up"]
Obstacle = Literal["volume", "selector", "taints", "cordons", "requests"]


@dataclass(frozen=True)
class Turn:
    node: str
    drain: Terms | None = None
    # Those that the Node is to have, if the turn changes any.
    labels: dict[str, str] | None = None
    taints: list[Json] = field(default_factory=list)
    # Whether it ends an earlier run's cordon, and whether it leaves its own.
    lifts_cordon: bool = False
    stays_cordoned: bool = False
    # Whether it changes settings that could give the node more room.
    may_grow: bool = False


@dataclass(frozen=True)
class Rollout:
    kubeconfig: Credential
    batches: list[list[Turn]]
    timeout: int


class Hold(TypedDict):
    """A disruption budget that keeps pods on the node."""

    budget: str
    cause: Cause
    certain: bool
    pods: list[str]


class Outage(TypedDict):
    """A workload whose ready replicas all go at once."""

    workload: str
    replicas: int


class Unplaceable(TypedDict):
    pod: str
    workload: str
    obstacle: Obstacle


class LocalData(TypedDict):
    pod: str
    volume: str
    kind: Literal["emptyDir", "ephemeral", "hostPath", "persistentVolume"]


class Drained(TypedDict):
    """Of one node."""

    evictions: list[Eviction]
    budgets: list[Hold]
    outages: list[Outage]
    unplaceable: list[Unplaceable]
    local_data: list[LocalData]


@dataclass(frozen=True)
class Forecast:
    """Both are by the name of a Node."""

    drains: dict[str, Drained] = field(default_factory=dict)
    # What would be lost without the operator's consent.
    losses: dict[str, list[str]] = field(default_factory=dict)
