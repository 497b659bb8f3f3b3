"""Decides whether a stacked etcd can do without a member, for a moment or for good."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ..clients import grpc
from ..clients.channel import Failed
from ..clients.etcd import Client, Member
from ..errors import KubeError
from . import etcd


@dataclass(frozen=True)
class Survey:
    """The members that vote, and by id what is wrong with those that cannot be counted on."""

    voters: Sequence[Member]
    faults: Mapping[int, str]

    def _healthy(self, without: int | None = None) -> int:
        return sum(voter.id not in self.faults and voter.id != without for voter in self.voters)

    def allows_restart(self, member_id: int) -> bool:
        """With one or two members no restart keeps a quorum, so there the others only have to be healthy."""
        return self._healthy(without=member_id) >= min(len(self.voters) // 2 + 1, len(self.voters) - 1)

    def allows_removal(self, member: Member) -> bool:
        """The removal needs a quorum of the present voters, and must leave one of the remaining ones."""
        remaining = [voter for voter in self.voters if voter.id != member.id]
        return self._healthy() > len(self.voters) // 2 and self._healthy(without=member.id) > len(remaining) // 2

    def shortfall(self) -> str:
        """Word a refusal's cause and remedy."""
        failing = [voter for voter in self.voters if voter.id in self.faults]
        if not failing:
            return "it is the only member that votes."
        verb, subject = ("is", "that member") if len(failing) == 1 else ("are", "those members")
        seen = " ".join(self.faults[voter.id] for voter in failing)
        return (
            f"{', '.join(map(str, failing))} of its {len(self.voters)} members {verb} not healthy. {seen} "
            f"Repair or remove {subject} first."
        )


def survey(members: Sequence[Member]) -> Survey:
    """Count on a member only if it proves that it takes part in a quorum. A full database does not stop its vote."""
    voters = [member for member in members if not member.is_learner]
    faults: dict[int, str] = {}
    witness = None
    for voter in voters:
        try:
            witness = _working(voter)
        except KubeError as error:
            faults[voter.id] = str(error)
    corrupt = {member for member, kind in (witness.alarms() if witness else ()) if kind == "CORRUPT"}
    for voter in voters:
        if corrupt & {0, voter.id}:
            faults[voter.id] = f"etcd has a CORRUPT alarm for {voter}."
    return Survey(voters, faults)


def _working(member: Member) -> Client:
    failure = KubeError(f"{member} has no HTTPS client URL." if member.name else "One has never started.")
    for url in member.client_urls:
        if url.startswith("https://"):
            try:
                return _proven(etcd.client(url), member)
            except KubeError as error:
                failure = error
    raise failure


def _proven(client: Client, member: Member) -> Client:
    if client.status().member_id != member.id:
        raise KubeError(f"Another member than {member} answers at {client.url}.")
    if not reaches_quorum(client):
        raise KubeError(f"{member} runs, but reaches no quorum.")
    return client


def reaches_quorum(client: Client) -> bool:
    try:
        client.get("health")
    except Failed as error:
        # etcd asks its quorum before it looks at the user's rights.
        return error.code == grpc.PERMISSION_DENIED
    return True


def require_spare(name: str) -> None:
    """Refuse unless this host's member may restart. It is known by its id, whatever etcd calls it."""
    if not etcd.is_stacked():
        return
    try:
        local = etcd.local()
        try:
            status = local.status()
        except Failed as error:
            # A member that is down can only gain from a change. One that is silent may still be voting.
            if error.nothing_listens:
                return
            raise
        if status.is_learner:
            return
        members = local.members()
        if [member.id for member in members if not member.is_learner] == [status.member_id]:
            return
        found = survey(members)
    except KubeError as error:
        raise KubeError(
            f"Cannot tell whether etcd keeps its quorum without {name}. {error} Read the log of its etcd in "
            "/var/log/pods, and repair it. "
            "This control plane was not changed."
        ) from None
    if not found.allows_restart(status.member_id):
        raise KubeError(
            f"etcd would lose its quorum without {name}, because {found.shortfall()} "
            "This control plane was not changed."
        )
