"""Decides whether a stacked etcd can do without a member, for a moment or for good."""

from __future__ import annotations

from collections.abc import Sequence

from ..errors import KubeError
from .etcd import Member, is_stacked, members


def unhealthy(found: Sequence[Member]) -> list[str]:
    return [member.get("name") or member["ID"] for member in found if not member["healthy"]]


def loses_quorum(found: Sequence[Member], name: str) -> bool:
    """With one or two members no restart keeps a quorum, so there the others only have to be healthy."""
    others = sum(member["healthy"] for member in found if member.get("name") != name)
    return name not in unhealthy(found) and others < min(len(found) // 2 + 1, len(found) - 1)


def breaks_quorum(found: Sequence[Member], name: str) -> bool:
    """The removal needs a quorum of the present members, and must leave one of the remaining ones."""
    healthy = [member for member in found if member["healthy"]]
    remaining = [member for member in healthy if member.get("name") != name]
    return len(healthy) <= len(found) // 2 or len(remaining) <= (len(found) - 1) // 2


def require_spare(name: str) -> None:
    """A member that is down already can only gain from a change."""
    try:
        found = members() if is_stacked() else []
    except KubeError:
        return
    if loses_quorum(found, name):
        raise KubeError(
            f"etcd would lose its quorum without {name}, because {', '.join(unhealthy(found))} of its {len(found)} "
            "members is not healthy. Repair or remove that member first. This control plane was not changed."
        )
