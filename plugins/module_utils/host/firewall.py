"""Finds the active firewall, and opens what a node needs in firewalld or ufw."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from ipaddress import ip_address, ip_network

from ..system import systemd
from ..system.changes import Changes
from ..system.commands import attempt, run, which

VRRP_GROUPS = {4: "224.0.0.18", 6: "ff02::12"}


def frontend() -> str | None:
    if which("firewall-cmd") and systemd.show("firewalld").active:
        return "firewalld"
    if which("ufw") and "Status: active" in attempt(["ufw", "status"]).stdout:
        return "ufw"
    return None


@dataclass(frozen=True)
class Openings:
    """`ports` are such as "30000-32767/tcp". Traffic of the `trusted` subnets goes in and through, both ways."""

    ports: list[str]
    trusted: list[str]
    vrrp: bool
    interface: str
    addresses: list[str]
    pod_interfaces: list[str]


def converge(openings: Openings, changes: Changes) -> None:
    kind = frontend()
    if kind == "firewalld":
        zones = _entry_zones(openings.interface, openings.addresses)
        wanted = [(zone, "port", openings.ports) for zone in zones] + [("trusted", "source", openings.trusted)]
        wanted += [(zone, "protocol", ["vrrp"]) for zone in zones if openings.vrrp]
        # Both sets are changed in place, because a reload would drop other software's runtime rules.
        for scope in (["--permanent"], []):
            _firewalld(scope, wanted, zones[0], openings.pod_interfaces, changes)
    elif kind == "ufw":
        _ufw(openings.ports, openings.trusted, openings.vrrp, changes)


def _entry_zones(interface: str, addresses: Sequence[str]) -> list[str]:
    """Return the zones by which other nodes come in. One that names their network goes before the interface's."""
    active = _listed(run(["firewall-cmd", "--get-active-zones"]))
    zones = [
        name
        for name, zone in active.items()
        if name != "trusted" and any(_covers(source, addresses) for source in zone.get("sources", ()))
    ]
    bound = [name for name, zone in active.items() if interface in zone.get("interfaces", ())]
    return list(dict.fromkeys(zones + (bound or [run(["firewall-cmd", "--get-default-zone"]).strip()])))


def _covers(source: str, addresses: Sequence[str]) -> bool:
    try:
        return any(ip_address(address) in ip_network(source, strict=False) for address in addresses)
    except ValueError:
        return False  # A source may also be a MAC address or an ipset.


def _listed(text: str) -> dict[str, dict[str, list[str]]]:
    """Read firewall-cmd's listing of zones."""
    zones: dict[str, dict[str, list[str]]] = {}
    for line in filter(str.strip, text.splitlines()):
        if not line[0].isspace():
            zone = zones[line.split()[0]] = {}
        else:
            key, _, values = line.strip().partition(":")
            zone[key] = values.split()
    return zones


def _firewalld(
    scope: Sequence[str],
    wanted: Sequence[tuple[str, str, Sequence[str]]],
    entry_zone: str,
    pod_interfaces: Sequence[str],
    changes: Changes,
) -> None:
    present = _listed(run(["firewall-cmd", *scope, "--list-all-zones"]))
    options = [
        (zone, [f"--add-{kind}={value}" for value in values if value not in present[zone][f"{kind}s"]])
        for zone, kind, values in wanted
    ]
    # The zone of entry decides what is forwarded, and it forwards to its own interfaces only. A policy could say
    # this by address, but a new policy takes a reload.
    entry = present[entry_zone]
    if pod_interfaces and entry["target"] != ["ACCEPT"]:
        options += [
            (entry_zone, [f"--change-interface={name}"]) for name in pod_interfaces if name not in entry["interfaces"]
        ]
        if entry["forward"] != ["yes"]:
            options.append((entry_zone, ["--add-forward"]))
    for zone, additions in options:
        if additions:
            command = ["firewall-cmd", *scope, f"--zone={zone}", *additions]
            changes.do(" ".join(command), functools.partial(run, command))


def _ufw(ports: Sequence[str], trusted: Sequence[str], vrrp: bool, changes: Changes) -> None:
    rules = [f"ufw allow {port.replace('-', ':')}" for port in ports]
    for subnet in trusted:
        rules += [
            f"ufw allow from {subnet}",
            f"ufw route allow from {subnet}",
            f"ufw route allow to {subnet}",
        ]
    rules += [f"ufw allow to {group}" for group in VRRP_GROUPS.values() if vrrp]
    present = {line.partition(" comment ")[0] for line in run(["ufw", "show", "added"]).splitlines()}
    for rule in rules:
        if rule not in present:
            changes.do(rule, functools.partial(run, rule.split()))
