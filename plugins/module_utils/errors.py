"""The one exception that is shown to users as it is."""

from __future__ import annotations

from collections.abc import Sequence


class KubeError(Exception):
    """A failure whose message names the cause and, where there is one, the remedy."""


def some_of(names: Sequence[str], most: int = 5) -> str:
    """Name the first few, and count the rest."""
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more
