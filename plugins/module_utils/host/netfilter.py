"""Reads the host's packet filter, whichever tool wrote it. The controller judges it."""

from __future__ import annotations

import json
import re
import socket
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from ..system.commands import attempt
from ..system.files import read_text

HOOKS = ("prerouting", "input", "forward", "output", "postrouting")

_FAMILIES = {1: "inet", 2: "ip", 10: "ip6"}
_IPTABLES = ("filter", "mangle", "raw", "security")
# The cluster's own rules are many, and a run opens firewalld by itself.
_SKIPPED_TABLES = ("kube-proxy", "firewalld")
_CLUSTER_RULE = re.compile(r"(?m)^-A KUBE-.*\n")

_NETLINK_NETFILTER, _GET_CHAINS, _DUMP_REQUEST = 12, 10 << 8 | 4, 0x301
_LAST_MESSAGES = (2, 3)
_MESSAGE, _ATTRIBUTE = struct.Struct("IHHII"), struct.Struct("HH")
_TABLE, _NAME, _HOOK, _POLICY, _USE, _TYPE = 1, 3, 4, 5, 6, 7


class BaseChain(NamedTuple):
    family: str
    table: str
    name: str
    hook: str
    drops: bool
    has_rules: bool


def observe(with_sets: bool) -> list[dict[str, Any]]:
    """Return each table that can drop a packet. The members of sets, which may be very many, come on request."""
    chains: dict[tuple[str, str], list[BaseChain]] = {}
    for chain in _base_chains():
        if chain.table not in _SKIPPED_TABLES and (chain.drops or chain.has_rules):
            chains.setdefault((chain.family, chain.table), []).append(chain)
    tables = [_in_nftables(family, name, found, with_sets) for (family, name), found in chains.items()]
    for family in ("ip", "ip6"):
        # Asking for a legacy table that is not there would create it.
        for name in (read_text(f"/proc/net/{family}_tables_names") or "").split():
            if name in _IPTABLES:
                saved = _saved(family, "legacy", name, with_sets)
                tables.append(saved or _unread(family, f"{family}tables-legacy table {name}", "iptables"))
    return tables


def _in_nftables(family: str, name: str, chains: list[BaseChain], with_sets: bool) -> dict[str, Any]:
    # nft cannot show the extensions of iptables.
    is_iptables = family != "inet" and name in _IPTABLES and all(chain.name == chain.hook.upper() for chain in chains)
    if is_iptables and (saved := _saved(family, "nft", name, with_sets)):
        return saved
    listing = attempt(["nft", "--json", *([] if with_sets else ["--terse"]), "list", "table", family, name])
    found: dict[str, Any] = {"form": "nftables", "family": family, "name": f"nftables table {family} {name}"}
    if not listing.returncode:
        text = attempt(["nft", "--handle", "--terse", "list", "table", family, name]).stdout
        return {**found, "items": json.loads(listing.stdout)["nftables"], "text": text, "has_sets": with_sets}
    if any(chain.has_rules for chain in chains):
        return _unread(family, found["name"], "nftables")
    policies = [
        {"chain": {"name": each.name, "type": "filter", "hook": each.hook, "policy": "drop"}} for each in chains
    ]
    return {**found, "items": policies, "text": "", "has_sets": True}


def _saved(family: str, backend: str, name: str, with_sets: bool) -> dict[str, Any] | None:
    done = attempt([f"{family}tables-{backend}-save", "-t", name])
    if done.returncode or f"*{name}" not in done.stdout.splitlines():
        return None
    text = _CLUSTER_RULE.sub("", done.stdout)
    names = set(re.findall(r"--match-set (\S+)", text)) if with_sets else set()
    return {
        "form": "iptables",
        "family": family,
        "name": f"{family}tables-{backend} table {name}",
        "text": text,
        "sets": {each: attempt(["ipset", "save", each]).stdout for each in sorted(names)},
    }


def _unread(family: str, name: str, package: str) -> dict[str, Any]:
    return {"form": "unread", "family": family, "name": name, "package": package}


def _base_chains() -> Iterator[BaseChain]:
    """Ask the kernel itself, as rules are in force whether or not the host has a program that lists them."""
    for message in _dump():
        family, found = _FAMILIES.get(message[0]), _attributes(message[4:])
        if family and _HOOK in found and _text(found[_TYPE]) != "nat":
            hook = _number(_attributes(found[_HOOK])[1])
            if hook < len(HOOKS):
                drops, has_rules = _number(found[_POLICY]) == 0, _number(found[_USE]) > 0
                yield BaseChain(family, _text(found[_TABLE]), _text(found[_NAME]), HOOKS[hook], drops, has_rules)


def _dump() -> Iterator[bytes]:
    """A kernel without nftables refuses the socket or the request, and has no chains."""
    try:
        channel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, _NETLINK_NETFILTER)
    except OSError:
        return
    with channel:
        channel.settimeout(30)
        channel.send(_MESSAGE.pack(_MESSAGE.size + 4, _GET_CHAINS, _DUMP_REQUEST, 1, 0) + bytes(4))
        while True:
            data, offset = channel.recv(1 << 16), 0
            while offset < len(data):
                length, kind = _MESSAGE.unpack_from(data, offset)[:2]
                if kind in _LAST_MESSAGES:
                    return
                yield data[offset + _MESSAGE.size : offset + length]
                offset += (length + 3) & ~3


def _attributes(data: bytes) -> dict[int, bytes]:
    found, offset = {}, 0
    while offset < len(data):
        length, kind = _ATTRIBUTE.unpack_from(data, offset)
        found[kind & 0x3FFF] = data[offset + _ATTRIBUTE.size : offset + length]
        offset += (length + 3) & ~3
    return found


def _text(data: bytes) -> str:
    return data.rstrip(b"\0").decode(errors="replace")


def _number(data: bytes) -> int:
    return int.from_bytes(data, "big")
