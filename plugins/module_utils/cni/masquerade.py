"""Masquerades pod traffic that leaves the cluster. Between pods, addresses are kept."""

from __future__ import annotations

import re
from collections.abc import Sequence

from .. import paths
from ..system.commands import attempt, run
from ..system.files import HEADER

FILE = f"{paths.CONFIG_DIR}/masquerade.nft"
TABLE = "inet baremetal_kube"


def _rule(subnet: str) -> str:
    family, multicast = ("ip6", "ff00::/8") if ":" in subnet else ("ip", "224.0.0.0/4")
    return f"{family} saddr {subnet} {family} daddr != {subnet} {family} daddr != {multicast} masquerade"


def render(subnets: Sequence[str]) -> str:
    """Return a script that replaces our table in one transaction and touches no other."""
    rules = "".join(f"    {_rule(subnet)}\n" for subnet in subnets)
    chain = f"  chain postrouting {{\n    type nat hook postrouting priority 110; policy accept;\n{rules}  }}\n"
    return f"{HEADER}add table {TABLE}\ndelete table {TABLE}\ntable {TABLE} {{\n{chain}}}\n"


def in_force(subnets: Sequence[str]) -> bool:
    listing = attempt(["nft", "list", "table", *TABLE.split()])
    rules = re.findall(r"(?m)^\s*(.* masquerade)$", listing.stdout)
    return not listing.returncode and rules == list(map(_rule, subnets))


def apply() -> None:
    run(["nft", "--file", FILE])
