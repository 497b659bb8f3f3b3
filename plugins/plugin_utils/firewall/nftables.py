"""Reads the output of `nft --json list table`."""

from __future__ import annotations

import functools
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

from .packets import PROTOCOLS, Answer, Entry, Packet, Rule, Table, Verdict, every, negated, some

Json = Mapping[str, Any]
# The elements of each named set or map, by "@name". One that was listed without them is left out.
Sets = Mapping[str, Sequence[Any]]

_VERDICTS = {
    "accept": Verdict.ACCEPT,
    "queue": Verdict.ACCEPT,
    "drop": Verdict.DROP,
    "reject": Verdict.DROP,
    "return": Verdict.RETURN,
    "jump": Verdict.JUMP,
    "goto": Verdict.GOTO,
}
_NO_TESTS = ("counter", "log", "mangle", "notrack", "flow", "ct helper")
# The value of a field of a header that the packet lacks. No comparison with it holds.
_ABSENT = object()
_DO_NOT_FRAGMENT = 0x4000


def table(name: str, families: tuple[int, ...], items: Sequence[Json], text: str, has_sets: bool) -> Table:
    """`text` is the same table as nft prints it with handles, from which rules are quoted."""
    lines = {int(handle): line for line, handle in re.findall(r"(?m)^\s*(.*) # handle (\d+)$", text)}
    named = [item.get("set") or item["map"] for item in items if "set" in item or "map" in item]
    sets = {f"@{each['name']}": each.get("elem", []) for each in named if has_sets}
    chains: dict[str, list[Rule]] = defaultdict(list)
    for rule in (item["rule"] for item in items if "rule" in item):
        quoted = f"chain {rule['chain']}: {lines.get(rule['handle'], rule['handle'])}"
        for tests, statement in _branches(rule["expr"], sets):
            ((kind, detail),) = statement.items()
            if kind in _VERDICTS:
                target = detail["target"] if kind in ("jump", "goto") else ""
                chains[rule["chain"]].append(
                    Rule(quoted, functools.partial(_all, tests, sets), _VERDICTS[kind], target)
                )
    entries = [
        Entry(each["hook"], each["name"], f"chain {each['name']}: policy drop" if each["policy"] == "drop" else None)
        for each in (item["chain"] for item in items if "chain" in item)
        if each.get("type") in ("filter", "route")
    ]
    return Table(name, families, entries, chains)


def _branches(statements: Sequence[Json], sets: Sets) -> Iterator[tuple[Sequence[Json], Json]]:
    """Yield what a rule tests and what it then does; for a verdict map, once for each element."""
    if not statements:
        return
    *tests, last = statements
    if "vmap" in last:
        key, data = last["vmap"]["key"], last["vmap"]["data"]
        elements = sets.get(data) if isinstance(data, str) else data["set"]
        for value, verdict in elements or ():
            yield [*tests, {"match": {"op": "==", "left": key, "right": value}}], verdict
        if elements is None:
            yield from ((statements, {verdict: None}) for verdict in ("accept", "drop"))
    elif "xt" in last:
        # An extension of iptables, which an older nft does not even name.
        if not isinstance(last["xt"], Mapping):
            yield statements, {"drop": None}
        elif last["xt"].get("name") == "REJECT":
            yield tests, {"drop": None}
    else:
        yield tests, last


def _all(statements: Sequence[Json], sets: Sets, packet: Packet) -> Answer:
    return every(_holds(statement, sets, packet) for statement in statements)


def _holds(statement: Json, sets: Sets, packet: Packet) -> Answer:
    if not isinstance(statement, Mapping):
        return None
    ((kind, detail),) = statement.items()
    if kind == "match":
        return _compare(detail["op"], _value(detail["left"], packet), detail["right"], sets)
    if kind in ("limit", "ct count") and isinstance(detail, Mapping):
        return not detail.get("inv")
    if kind in ("set", "meter"):
        inner = detail.get("stmt", [])
        return _all(inner if isinstance(inner, list) else [inner], sets, packet)
    return True if kind in _NO_TESTS else None


def _compare(operator: str, value: Any, wanted: Any, sets: Sets) -> Answer:
    if value is _ABSENT:
        return False
    if isinstance(value, frozenset) and operator == "in":
        return bool(value & _flags(wanted))
    if operator in ("==", "in"):
        return _fits(value, wanted, sets)
    if operator == "!=":
        return negated(_fits(value, wanted, sets))
    if isinstance(value, int) and isinstance(wanted, int):
        return {"<": value < wanted, ">": value > wanted, "<=": value <= wanted, ">=": value >= wanted}.get(operator)
    return None


def _value(expression: Any, packet: Packet) -> Any:
    """Return what an expression is for this packet, or None if that is not known."""
    if not isinstance(expression, Mapping):
        return None
    ((kind, detail),) = expression.items()
    if kind == "payload":
        return _field(detail.get("protocol"), detail.get("field"), packet)
    if kind == "meta":
        return {
            **dict.fromkeys(("iif", "iifname"), packet.inward),
            **dict.fromkeys(("oif", "oifname"), packet.outward),
            "l4proto": PROTOCOLS[packet.protocol],
            "nfproto": f"ipv{packet.family}",
            "protocol": _network_header(packet),
            "pkttype": "multicast" if packet.is_multicast else "host",
        }.get(detail["key"])
    if kind == "ct":
        direction = "reply" if packet.is_reply else "original"
        return {"state": frozenset([packet.state]), "direction": direction}.get(detail["key"])
    if kind == "fib":
        kind_of_address = packet.source_type if "saddr" in detail["flags"] else packet.destination_type
        return kind_of_address if detail["result"] == "type" else True
    if kind == "concat":
        parts = tuple(_value(part, packet) for part in detail)
        return _ABSENT if _ABSENT in parts else parts
    if kind == "&":
        return _masked(_value(detail[0], packet), detail[1])
    return None


def _masked(value: Any, mask: Any) -> Any:
    if isinstance(value, frozenset):
        return value & _flags(mask)
    if isinstance(value, int) and isinstance(mask, int):
        return value & mask
    return _ABSENT if value is _ABSENT else None


def _network_header(packet: Packet) -> str:
    return "ip" if packet.family == 4 else "ip6"


def _field(header: str | None, name: str | None, packet: Packet) -> Any:
    fields: dict[str | None, Any] = {}
    if header == _network_header(packet):
        number = PROTOCOLS[packet.protocol]
        fields = {"saddr": packet.source, "daddr": packet.destination, "protocol": number, "nexthdr": number}
        fields["frag-off"] = _DO_NOT_FRAGMENT
    elif header in (packet.protocol, "th"):
        fields = {"sport": packet.source_port, "dport": packet.port, "flags": packet.tcp_flags}
    elif header not in (None, "ether", "vlan"):
        return _ABSENT
    return fields.get(name)


def _flags(given: Any) -> frozenset[str]:
    if isinstance(given, Mapping):
        given = given.get("|") or given.get("set") or []
    if isinstance(given, list):
        return frozenset().union(*map(_flags, given))
    return frozenset([given] if isinstance(given, str) else [])


def _fits(value: Any, wanted: Any, sets: Sets) -> Answer:
    if value is None:
        return None
    if isinstance(wanted, str) and wanted.startswith("@"):
        return some(_fits(value, each, sets) for each in sets[wanted]) if wanted in sets else None
    if isinstance(wanted, Mapping) and "|" not in wanted:
        return _fits_compound(value, wanted, sets)
    if isinstance(value, frozenset):
        return value == _flags(wanted)
    if isinstance(value, (IPv4Address, IPv6Address)):
        return value == ip_address(wanted)
    if isinstance(value, bool):
        # A route exists. Only "missing", which is also written 0, says otherwise.
        return wanted if isinstance(wanted, bool) else False if wanted == 0 else None
    if isinstance(value, str) and isinstance(wanted, str) and wanted.endswith("*"):
        return value.startswith(wanted[:-1])
    return value in (wanted, PROTOCOLS.get(str(wanted)))


def _fits_compound(value: Any, wanted: Json, sets: Sets) -> Answer:
    ((kind, detail),) = wanted.items()
    if kind == "set":
        return some(_fits(value, each, sets) for each in detail)
    if kind == "elem":
        return _fits(value, detail["val"], sets)
    if kind == "concat":
        return every(_fits(part, each, sets) for part, each in zip(value, detail, strict=True))
    if kind == "prefix":
        return value in ip_network(f"{detail['addr']}/{detail['len']}", strict=False)
    if kind == "range" and isinstance(value, (IPv4Address, IPv6Address)):
        return int(ip_address(detail[0])) <= int(value) <= int(ip_address(detail[1]))
    if kind == "range" and all(isinstance(each, int) for each in (value, *detail)):
        return bool(detail[0] <= value <= detail[1])
    return None
