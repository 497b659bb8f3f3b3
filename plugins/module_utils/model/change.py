"""The record of one change. Plans, drains, undos, audits and reports are all made from these."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Literal, TypedDict

# In a Change, in place of a resource's name.
ADOPTION = "adoption"


@dataclass(frozen=True)
class Key:
    """A setting that changes. None stands for one that is unset. A secret value is masked."""

    name: str
    before: str | None
    after: str | None


class Eviction(TypedDict):
    """Such as shop/db-0, of StatefulSet shop/db."""

    pod: str
    workload: str


@dataclass(frozen=True)
class Change:
    """It holds no secret. `description` is for people, and no code parses it.

    A `file` is a text file that is written or removed. A `drain` changes nothing itself: it says that the node's pods
    would not survive the other changes. An `eviction` is one that the API server has accepted.
    """

    kind: Literal["file", "action", "drain", "eviction"]
    description: str = ""
    resource: str = ""
    paths: list[str] = field(default_factory=list)
    keys: list[Key] = field(default_factory=list)
    restarts: list[str] = field(default_factory=list)
    # The Node that it concerns, in a step for many.
    node: str | None = None
    # Whether it is made only because of another change, as a restart after a changed file.
    is_consequence: bool = False
    # Of an add-on: what is done to which, in words that stay the same however far that has come.
    subject: str = ""
    eviction: Eviction | None = None


@dataclass(frozen=True)
class Diff:
    """A comparison for --diff, redacted."""

    name: str
    before: str
    after: str


@dataclass(frozen=True)
class Finding:
    """Of the audit. Programs can match its kind."""

    kind: str
    detail: str


@dataclass(frozen=True)
class Health:
    """What the audit tells of a resource beside its changes."""

    findings: list[Finding] = field(default_factory=list)
    figures: dict[str, int | str | None] = field(default_factory=dict)
