"""A node's allocation CIDRs. The first of each family is its primary one."""

from __future__ import annotations

import ipaddress
from collections.abc import Sequence
from typing import Any

from ..cni.subnets import pod_subnets
from ..names import family_of
from ..options import each, entries


def checked(values: Any) -> list[str]:
    """Return any number of CIDRs in canonical form, without repeats."""
    return list(dict.fromkeys(each(lambda text: pod_subnets([text])[0], entries(values))))


def canonical(text: str) -> str:
    try:
        return str(ipaddress.ip_network(text, strict=False))
    except ValueError:
        return text


def of_family(cidrs: Sequence[str], version: int) -> list[str]:
    return [cidr for cidr in cidrs if family_of(cidr) == version]


def laid_over(live: Sequence[str], given: Sequence[str]) -> list[str]:
    """Replace the CIDRs of each family that is given. IPv4 comes first."""
    return [cidr for version in (4, 6) for cidr in of_family(given, version) or of_family(live, version)]


def restart_warnings(name: str, before: Sequence[str], after: Sequence[str]) -> list[str]:
    warnings = []
    for version in (4, 6):
        old, new = ([canonical(cidr) for cidr in of_family(side, version)[:1]] for side in (before, after))
        if old and old != new:
            warnings.append(
                f"The primary IPv{version} allocation CIDR of {name} changes from {old[0]} to "
                f"{new[0] if new else 'none'}. Cilium needs restarting on that node."
            )
    return warnings
