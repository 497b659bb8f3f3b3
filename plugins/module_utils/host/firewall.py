"""Finds the active firewall, and opens what a node needs in firewalld or ufw."""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence
from typing import Any

from ..system import systemd
from ..system.changes import Changes
from ..system.commands import attempt, run, which
from ..system.files import read_text

_VRRP_GROUPS = ("224.0.0.18", "ff02::12")


def frontend() -> str | None:
    if which("firewall-cmd") and systemd.show("firewalld").active:
        return "firewalld"
    if which("ufw") and "Status: active" in attempt(["ufw", "status"]).stdout:
        return "ufw"
    return None


def dropping_chains() -> list[dict[str, str]]:
    """Return the input and forward chains whose policy is to drop."""
    listing = attempt(["nft", "--json", "list", "chains"])
    items: list[dict[str, Any]] = [] if listing.returncode else json.loads(listing.stdout)["nftables"]
    found = [
        {"hook": chain["hook"], "name": f"nftables chain {chain['family']} {chain['table']} {chain['name']}"}
        for chain in (item.get("chain", {}) for item in items)
        if chain.get("hook") in ("input", "forward") and chain.get("policy") == "drop"
    ]
    for family in ("ip", "ip6"):
        # Asking for a legacy table that is not there would create it.
        if "filter" in (read_text(f"/proc/net/{family}_tables_names") or ""):
            rules = attempt([f"{family}tables-legacy", "--list-rules"]).stdout.splitlines()
            found += [
                {"hook": hook, "name": f"{family}tables chain {hook.upper()}"}
                for hook in ("input", "forward")
                if f"-P {hook.upper()} DROP" in rules
            ]
    return found


def converge(ports: Sequence[str], trusted: Sequence[str], vrrp: bool, interface: str, changes: Changes) -> None:
    """Open `ports` (such as "30000-32767/tcp"), and let the `trusted` subnets in and through."""
    kind = frontend()
    if kind == "firewalld":
        _firewalld(ports, trusted, vrrp, interface, changes)
    elif kind == "ufw":
        _ufw(ports, trusted, vrrp, changes)


def _firewalld(ports: Sequence[str], trusted: Sequence[str], vrrp: bool, interface: str, changes: Changes) -> None:
    bound = attempt(["firewall-cmd", f"--get-zone-of-interface={interface}"])
    zone = (run(["firewall-cmd", "--get-default-zone"]) if bound.returncode else bound.stdout).strip()
    wanted = [(zone, "port", ports), ("trusted", "source", trusted), (zone, "protocol", ["vrrp"] * vrrp)]
    # Both sets are changed in place, because a reload would drop other software's runtime rules.
    for scope in (["--permanent"], []):
        for name, kind, values in filter(lambda entry: entry[2], wanted):
            command = ["firewall-cmd", *scope, f"--zone={name}"]
            present = run([*command, f"--list-{kind}s"]).split()
            additions = [f"--add-{kind}={value}" for value in values if value not in present]
            if additions:
                changes.do(" ".join(command + additions), functools.partial(run, command + additions))


def _ufw(ports: Sequence[str], trusted: Sequence[str], vrrp: bool, changes: Changes) -> None:
    rules = [f"ufw allow {port.replace('-', ':')}" for port in ports]
    for subnet in trusted:
        rules += [
            f"ufw allow from {subnet}",
            f"ufw route allow from {subnet}",
            f"ufw route allow to {subnet}",
        ]
    rules += [f"ufw allow to {group}" for group in _VRRP_GROUPS if vrrp]
    present = {line.partition(" comment ")[0] for line in run(["ufw", "show", "added"]).splitlines()}
    for rule in rules:
        if rule not in present:
            changes.do(rule, functools.partial(run, rule.split()))
