"""Chooses the resolver file whose name servers pods can reach."""

from __future__ import annotations

from collections.abc import Mapping
from ipaddress import ip_address
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.system.resolver import RESOLVED_FILE
from ..settings.variables import Settings
from .kubelet_preview import resolver_file


def choose(settings: Settings, host: Mapping[str, Any], first: bool = False) -> str:
    """Pods cannot reach a resolver on the host's loopback, and CoreDNS would forward to itself."""
    files: Mapping[str, list[str]] = host["nameservers"]
    given = resolver_file(settings, first)
    if given is not None:
        if given and given not in files:
            raise KubeError(f"{given} does not exist on this host.")
        return str(given)
    order = sorted(files, key=lambda path: (host["resolved"] != (path == RESOLVED_FILE), path))
    for path in order:
        if files[path] and not any(map(_is_loopback, files[path])):
            return path
    found = "; ".join(f"{path} has {', '.join(servers) or 'none'}" for path, servers in files.items())
    raise KubeError(
        f"No resolver file lists name servers that pods can reach ({found or 'there is none'}). "
        "Give the path of a file with real upstream servers."
    )


def _is_loopback(server: str) -> bool:
    try:
        return ip_address(server).is_loopback
    except ValueError:
        return False
