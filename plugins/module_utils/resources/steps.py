"""Walks the resources of a node: to predict their changes, or to make them."""

from __future__ import annotations

import os
from dataclasses import dataclass, field

from .. import paths
from ..cluster import sync
from ..model.change import Change, Health
from ..model.observed import ContainerdFacts
from ..runner import Reply, attempt
from ..system.changes import Changes
from .order import BY_NAME
from .resource import LacksFiles, PlanIsStale

# The configuration of each resource by its name, in order.
Configs = dict[str, object]


@dataclass(frozen=True)
class Inspection:
    resources: list[str]
    changes: list[Change]
    # By resource, why it could not be inspected, or may not change as asked.
    errors: dict[str, str]
    # By path, the text before and after. It is not redacted.
    edits: dict[str, list[str]]
    stamp: int
    nodes: Reply[sync.Synced] | None = None
    health: Health = field(default_factory=Health)


@dataclass(frozen=True)
class Inspecting:
    configs: Configs
    # The control plane that speaks for the cluster compares the Nodes in the same call.
    nodes: sync.Sync | None
    is_audit: bool


@dataclass(frozen=True)
class Convergence:
    configs: Configs
    # The paths that earlier tasks have changed.
    earlier: list[str]


@dataclass(frozen=True)
class Pause:
    """The resources before this one are converged. It needs files of the bundle, or a plan from these facts."""

    resource: str
    lacking: list[str] = field(default_factory=list)
    facts: ContainerdFacts | None = None


def stamp() -> int:
    """Changes with each turn, and with each write of the node's state."""
    return os.stat(paths.STATE_DIR).st_mtime_ns if os.path.isdir(paths.STATE_DIR) else 0


def inspect(asked: Inspecting, changes: Changes) -> Inspection:
    dry, errors, began = Changes(check_mode=True), {}, stamp()
    for name, config in asked.configs.items():
        dry.resource = name
        if error := attempt(BY_NAME[name].predict, config, dry).error:
            errors[name] = error
    nodes = attempt(sync.compare, asked.nodes, Changes(check_mode=True)) if asked.nodes else None
    return Inspection(list(asked.configs), dry.records, errors, dry.edits, began, nodes, _health(asked))


def _health(asked: Inspecting) -> Health:
    whole = Health()
    for name, config in asked.configs.items() if asked.is_audit else ():
        found = BY_NAME[name].examine(config)
        whole.findings.extend(found.findings)
        whole.figures.update(found.figures)
    return whole


def converge(wanted: Convergence, changes: Changes) -> Pause | None:
    changes.earlier = wanted.earlier
    for name, config in wanted.configs.items():
        changes.resource = name
        try:
            BY_NAME[name].converge(config, changes)
        except LacksFiles as lack:
            return Pause(name, lacking=lack.names)
        except PlanIsStale as stale:
            return Pause(name, facts=stale.facts)
    return None


def foresee(configs: Configs, changes: Changes) -> dict[str, Reply[Pause | None]]:
    """Answer at once what `converge` would answer for each resource in check mode."""
    replies: dict[str, Reply[Pause | None]] = {}
    for name, config in configs.items():
        earlier = [path for reply in replies.values() for change in reply.records for path in change.paths]
        replies[name] = attempt(converge, Convergence({name: config}, earlier), Changes(check_mode=True))
    return replies
