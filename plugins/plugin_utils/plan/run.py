"""The run that a node is planned in."""

from __future__ import annotations

from collections.abc import Collection
from dataclasses import dataclass


@dataclass(frozen=True)
class Run:
    roles: Collection[str]
    hosts: Collection[str]
    inventory: Collection[str]
    flow: str | None = None
