"""Reads the output of iptables-save."""

from __future__ import annotations

import functools
import re
import shlex
from collections.abc import Callable, Mapping, Sequence
from ipaddress import ip_address, ip_network
from typing import NamedTuple

from .packets import Address, Answer, Entry, Packet, Rule, Table, Verdict, every, negated, some

_VERDICTS = {
    **dict.fromkeys(("ACCEPT", "NFQUEUE", "QUEUE"), Verdict.ACCEPT),
    **dict.fromkeys(("DROP", "REJECT", "TARPIT"), Verdict.DROP),
    "RETURN": Verdict.RETURN,
}
_TCP_FLAGS = frozenset(["fin", "syn", "rst", "psh", "ack", "urg"])
# What catches floods, fragments and forged sources, and so no ordinary packet.
_NEVER = re.compile(r"-f|--(rcheck|update|invert|rt-type|(conn|hash)limit-above)")
# Notes, limits that an ordinary packet keeps, and what only qualifies another option.
_ALWAYS = re.compile(
    r"-m|--(comment|limit.*|(conn|hash)limit.*|set|name|mask|seconds|hitcount|rsource|rdest|rttl|reap|loose|validmark)"
)


class _Match(NamedTuple):
    option: str
    values: list[str]
    is_negated: bool


def table(name: str, families: tuple[int, ...], text: str, sets: Mapping[str, str]) -> Table:
    """`sets` has the output of `ipset save` for those that are known."""
    policies = dict(re.findall(r"(?m)^:(\S+) (\S+)", text))
    chains: dict[str, list[Rule]] = {chain: [] for chain in policies}
    for line in (line for line in text.splitlines() if line.startswith("-A ")):
        _, chain, *words = shlex.split(line)
        matches, how, target = _split(words)
        verdict = (Verdict.GOTO if how == "-g" else Verdict.JUMP) if target in policies else _VERDICTS.get(target)
        if verdict:
            chains[chain].append(Rule(line, functools.partial(_matches, matches, sets), verdict, target))
    entries = [
        Entry(chain.lower(), chain, f"-P {chain} DROP" if policy == "DROP" else None)
        for chain, policy in policies.items()
        if policy != "-"
    ]
    return Table(name, families, entries, chains)


def _split(words: Sequence[str]) -> tuple[list[_Match], str, str]:
    """Return a rule's matches, -j or -g, and its target."""
    matches: list[_Match] = []
    is_negated, rest = False, iter(words)
    for word in rest:
        if word in ("-j", "-g"):
            return matches, word, next(rest)
        if word == "!":
            is_negated = True
        elif word.startswith("-"):
            # These take free text, which may look like an option.
            matches.append(_Match(word, [next(rest)] if word in ("--comment", "--string") else [], is_negated))
            is_negated = False
        else:
            matches[-1].values.append(word)
    return matches, "", ""


def _matches(matches: Sequence[_Match], sets: Mapping[str, str], packet: Packet) -> Answer:
    def answer(match: _Match) -> Answer:
        found = _holds(match.option, match.values, sets, packet)
        return negated(found) if match.is_negated else found

    return every(map(answer, matches))


def _holds(option: str, values: Sequence[str], sets: Mapping[str, str], packet: Packet) -> Answer:
    if option in _TESTS:
        return some(_TESTS[option](packet, item) for item in values[0].split(","))
    if option == "--tcp-flags":
        examined, wanted = map(_flags, values)
        return packet.tcp_flags & examined == wanted
    if option == "--match-set":
        return _in_set({"src": packet.source, "dst": packet.destination}.get(values[1]), sets.get(values[0], ""))
    if _NEVER.fullmatch(option):
        return False
    return True if _ALWAYS.fullmatch(option) else None


def _flags(text: str) -> frozenset[str]:
    return _TCP_FLAGS if text == "ALL" else _TCP_FLAGS & set(text.lower().split(","))


def _within(address: Address | None, text: str) -> Answer:
    if address is None:
        return None
    first, dash, last = text.partition("-")
    try:
        if dash:
            return int(ip_address(first)) <= int(address) <= int(ip_address(last))
        return address in ip_network(text, strict=False)
    except ValueError:
        return None


@functools.lru_cache(maxsize=256)
def _in_set(address: Address | None, saved: str) -> Answer:
    if not re.match(r"create \S+ hash:(ip|net) ", saved) or re.search(r" (nomatch|netmask)\b", saved):
        return None
    return some(_within(address, member) for member in re.findall(r"(?m)^add \S+ (\S+)", saved))


def _among(port: int, text: str) -> bool:
    first, _, last = text.partition(":")
    return int(first) <= port <= int(last or first)


def _named(interface: str, pattern: str) -> bool:
    return interface.startswith(pattern[:-1]) if pattern.endswith("+") else interface == pattern


_TESTS: dict[str, Callable[[Packet, str], Answer]] = {
    **dict.fromkeys(("-s", "--src-range"), lambda packet, item: _within(packet.source, item)),
    **dict.fromkeys(("-d", "--dst-range"), lambda packet, item: _within(packet.destination, item)),
    **dict.fromkeys(("--sport", "--sports"), lambda packet, item: _among(packet.source_port, item)),
    **dict.fromkeys(("--dport", "--dports"), lambda packet, item: _among(packet.port, item)),
    **dict.fromkeys(("--state", "--ctstate"), lambda packet, item: item.lower() == packet.state),
    "--ports": lambda packet, item: _among(packet.port, item) or _among(packet.source_port, item),
    "-i": lambda packet, item: _named(packet.inward, item),
    "-o": lambda packet, item: _named(packet.outward, item),
    "-p": lambda packet, item: packet.is_of(item),
    "--src-type": lambda packet, item: item.lower() == packet.source_type,
    "--dst-type": lambda packet, item: item.lower() == packet.destination_type,
    "--pkt-type": lambda packet, item: item == ("multicast" if packet.is_multicast else "unicast"),
}
