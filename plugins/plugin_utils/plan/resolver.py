"""Chooses the resolver file whose name servers pods can reach."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.system.resolver import RESOLVED_FILE
from ..settings.variables import Settings
from .kubelet_preview import resolver_file

# The kubelet gives pods no more than these.
_MOST_SERVERS = 3


def choose(settings: Settings, host: Mapping[str, Any], first: bool = False) -> str:
    """Pods reach no resolver on the host's loopback or link. With one on loopback, CoreDNS would forward to itself."""
    files: Mapping[str, list[str]] = host["nameservers"]
    given = resolver_file(settings, first)
    if given is not None:
        if given and given not in files:
            raise KubeError(f"{given} does not exist on this host.")
        return str(given)
    order = sorted(files, key=lambda path: (host["resolved"] != (path == RESOLVED_FILE), path))
    for path in order:
        if not any(map(_is_loopback, files[path])) and any(map(_is_in_reach, files[path][:_MOST_SERVERS])):
            return path
    found = "; ".join(f"{path} has {', '.join(servers) or 'none'}" for path, servers in files.items())
    raise KubeError(
        f"No resolver file lists name servers that pods can reach ({found or 'there is none'}). "
        "Give the path of a file with real upstream servers."
    )


def _address(server: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(server)
    except ValueError:
        return None


def _is_loopback(server: str) -> bool:
    """To a resolver, 0.0.0.0 and :: mean the host itself too."""
    address = _address(server)
    return address is not None and (address.is_loopback or address.is_unspecified)


def _is_in_reach(server: str) -> bool:
    """A link-local IPv4 address is routed like any other, and some sites' resolvers have one."""
    address = _address(server)
    return address is not None and not (address.version == 6 and address.is_link_local)
