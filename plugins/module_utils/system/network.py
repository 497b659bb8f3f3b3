"""Reads the host's addresses, routes and listening ports."""

from __future__ import annotations

import contextlib
import glob
import json
import os
from ipaddress import ip_address
from typing import Any

from ..model.observed import Address, Route
from .commands import run
from .files import read_text

_LISTENING = "0A"
_UNSTABLE = ("temporary", "deprecated", "secondary", "dadfailed")


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def ip_json(*arguments: str) -> list[dict[str, Any]]:
    return [item for item in json.loads(run(["ip", "-json", *arguments]) or "[]") if item]


def addresses() -> list[Address]:
    """Return every address but the loopback and link-local ones. One that will not last is not `stable`."""
    return [
        {
            "interface": link["ifname"],
            "mtu": link["mtu"],
            "ip": address["local"],
            "prefix": address["prefixlen"],
            "stable": address.get("scope") == "global" and not any(map(address.get, _UNSTABLE)),
        }
        for link in ip_json("address", "show")
        for address in link.get("addr_info", [])
        if "local" in address and not _is_confined(address["local"])
    ]


def _is_confined(ip: str) -> bool:
    return ip_address(ip).is_loopback or ip_address(ip).is_link_local


def routes(*selector: str) -> list[Route]:
    """Return the main table's routes of both families; a default route's `to` is "default"."""
    families = (4, 6) if os.path.exists("/proc/sys/net/ipv6") else (4,)
    return [
        {
            "family": family,
            "to": route["dst"],
            "via": route.get("gateway"),
            "interface": route.get("dev"),
            "protocol": route.get("protocol"),
        }
        for family in families
        for route in ip_json(f"-{family}", "route", "show", *selector)
    ]


def _listening(ports: list[int]) -> dict[str, str]:
    """Return the port of each socket."""
    sockets = {}
    for table in ("/proc/net/tcp", "/proc/net/tcp6"):
        for line in (read_text(table) or "").splitlines()[1:]:
            columns = line.split()
            port = int(columns[1].rpartition(":")[2], 16)
            if columns[3] == _LISTENING and port in ports:
                sockets[f"socket:[{columns[9]}]"] = str(port)
    return sockets


def is_listening(port: int) -> bool:
    return bool(_listening([port]))


def listeners(ports: list[int]) -> dict[str, str]:
    """Return the program that listens on each of these TCP ports, for those in use."""
    sockets = _listening(ports)
    found = dict.fromkeys(sockets.values(), "an unknown program")
    for handle in glob.iglob("/proc/[0-9]*/fd/*") if sockets else ():
        with contextlib.suppress(OSError, KeyError):
            port_text, pid = sockets[os.readlink(handle)], handle.split("/")[2]
            with open(f"/proc/{pid}/comm", encoding="utf-8", errors="replace") as stream:
                found[port_text] = f"{stream.read().strip()} (process {pid})"
    return found
