"""Follows a packet through a host's filter rules. Where a rule cannot be judged, it follows both ways."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from ipaddress import IPv4Address, IPv6Address

Address = IPv4Address | IPv6Address
# None stands for "cannot tell".
Answer = bool | None

PROTOCOLS = {"tcp": 6, "udp": 17, "vrrp": 112}


def every(answers: Iterable[Answer]) -> Answer:
    result: Answer = True
    for answer in answers:
        if answer is False:
            return False
        result = answer and result
    return result


def negated(answer: Answer) -> Answer:
    return None if answer is None else not answer


def some(answers: Iterable[Answer]) -> Answer:
    return negated(every(map(negated, answers)))


@dataclass(frozen=True)
class Packet:
    """An ordinary packet: well formed, and within any rate limit. The host's own end has no interface."""

    family: int
    source: Address | None
    destination: Address | None
    inward: str
    outward: str
    port: int
    protocol: str = "tcp"
    source_port: int = 45000
    is_reply: bool = False

    @property
    def reply(self) -> Packet:
        ends = (self.destination, self.source, self.outward, self.inward)
        return Packet(self.family, *ends, self.source_port, self.protocol, self.port, is_reply=True)

    @property
    def state(self) -> str:
        return "established" if self.is_reply else "new"

    @property
    def tcp_flags(self) -> frozenset[str]:
        return frozenset(["syn", "ack"] if self.is_reply else ["syn"])

    @property
    def is_multicast(self) -> bool:
        return self.destination is not None and self.destination.is_multicast

    @property
    def source_type(self) -> str:
        return "local" if self.inward in ("", "lo") else "unicast"

    @property
    def destination_type(self) -> str:
        return "multicast" if self.is_multicast else "local" if self.outward in ("", "lo") else "unicast"

    def is_of(self, protocol: object) -> bool:
        return str(protocol) in (self.protocol, str(PROTOCOLS[self.protocol]))

    @property
    def hooks(self) -> tuple[str, ...]:
        if not self.inward:
            return ("output", "postrouting")
        return ("prerouting", "forward", "postrouting") if self.outward else ("prerouting", "input")


class Verdict(Enum):
    ACCEPT, DROP, RETURN, JUMP, GOTO = range(5)


@dataclass(frozen=True)
class Rule:
    text: str
    matches: Callable[[Packet], Answer]
    verdict: Verdict
    target: str = ""


@dataclass(frozen=True)
class Entry:
    """Where packets enter a table. `policy` is the text of a policy that drops."""

    hook: str
    chain: str
    policy: str | None


@dataclass(frozen=True)
class Table:
    name: str
    families: tuple[int, ...]
    entries: Sequence[Entry]
    chains: Mapping[str, Sequence[Rule]]


@dataclass(frozen=True)
class Block:
    table: str
    rule: str
    is_certain: bool


@dataclass
class _Ends:
    """All that may become of a packet in a chain."""

    accepted: bool = False
    returned: bool = False
    drops: list[str] = field(default_factory=list)


def blocks(tables: Iterable[Table], packet: Packet) -> list[Block]:
    """A packet must pass every chain on its way: what one accepts, the next can still drop."""
    found = []
    for table in tables:
        for entry in table.entries:
            if packet.family in table.families and entry.hook in packet.hooks:
                ends = _follow(table, entry.chain, packet, {})
                drops = [*ends.drops, entry.policy] if ends.returned and entry.policy else ends.drops
                may_pass = ends.accepted or (ends.returned and not entry.policy)
                if drops:
                    found.append(Block(table.name, drops[-1], not may_pass))
    return found


def _follow(table: Table, chain: str, packet: Packet, known: dict[str, _Ends]) -> _Ends:
    if chain in known:
        return known[chain]
    ends = known[chain] = _Ends()
    for rule in table.chains.get(chain, ()):
        matches = rule.matches(packet)
        if matches is False:
            continue
        if rule.verdict in (Verdict.JUMP, Verdict.GOTO):
            inner = _follow(table, rule.target, packet, known)
        else:
            drops = [rule.text] if rule.verdict is Verdict.DROP else []
            inner = _Ends(rule.verdict is Verdict.ACCEPT, rule.verdict is Verdict.RETURN, drops)
        comes_back = inner.returned and rule.verdict is Verdict.JUMP
        ends.accepted |= inner.accepted
        ends.returned |= inner.returned and not comes_back
        ends.drops += [text for text in inner.drops if text not in ends.drops]
        if matches and not comes_back:
            return ends
    ends.returned = True
    return ends
