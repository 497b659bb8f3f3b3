"""Puts changes into words."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils.model.change import Change, Key


def of_key(component: str, key: Key) -> str:
    before, after = ("unset" if value is None else value or '""' for value in (key.before, key.after))
    return f"{component} {key.name}: {before} -> {after}"


def of_change(change: Change) -> list[str]:
    """Name the settings that differ, or else the file or the action."""
    if change.keys:
        return [of_key(change.resource or "Node", key) for key in change.keys]
    return change.paths if change.kind == "file" else [change.description]


def causes(changes: Sequence[Change]) -> list[str]:
    changes = [change for change in changes if not change.eviction]
    own = [change for change in changes if not change.is_consequence]
    return [text for change in own or changes for text in of_change(change)]
