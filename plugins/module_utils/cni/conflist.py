"""The bridge network's conflist, and its place among the files that a runtime may load."""

from __future__ import annotations

import json
import os
from collections.abc import Sequence
from typing import Any

from ..errors import KubeError
from ..names import family_of
from ..system.files import read_text
from ..unknown import UNKNOWN

CNI_VERSIONS = ("0.3.0", "0.3.1", "0.4.0", "1.0.0", "1.1.0")
LOADED_SUFFIXES = (".conf", ".conflist", ".json")

_DEFAULT_ROUTES = {4: "0.0.0.0/0", 6: "::/0"}


def render(
    subnets: Sequence[str], *, name: str, bridge: str, mtu: int, ip_masq: bool, cni_version: str
) -> dict[str, Any]:
    """Return the conflist for validated options. A subnet may be UNKNOWN."""
    ipam = {
        "type": "host-local",
        "ranges": [[{"subnet": subnet}] for subnet in subnets],
        "routes": [{"dst": UNKNOWN if subnet == UNKNOWN else _DEFAULT_ROUTES[family_of(subnet)]} for subnet in subnets],
    }
    return {
        "cniVersion": cni_version,
        "name": name,
        "plugins": [
            {
                "type": "bridge",
                "bridge": bridge,
                "isGateway": True,
                "ipMasq": ip_masq,
                "hairpinMode": True,
                "mtu": mtu,
                "ipam": ipam,
            },
            {"type": "portmap", "capabilities": {"portMappings": True}},
        ],
    }


def encode(conflist: dict[str, Any]) -> str:
    return json.dumps(conflist, indent=2) + "\n"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    # Go merges the values of a repeated key where Python keeps the last.
    if len(dict(pairs)) < len(pairs):
        raise ValueError("repeated key")
    return dict(pairs)


def means(text: str, conflist: dict[str, Any]) -> bool:
    """Tell whether a runtime reads `text` as this conflist, whatever its layout and order of keys."""
    try:
        found = json.loads(text, object_pairs_hook=_without_repeats)
        # Compared as text, because Python takes 1 for true and 1500.0 for 1500, and Go does not.
        return json.dumps(found, sort_keys=True) == json.dumps(conflist, sort_keys=True)
    except (ValueError, RecursionError):
        return False


def content_for(path: str, conflist: dict[str, Any]) -> str:
    """Return the text that `path` should hold: its present one, if that means the same."""
    present = read_text(path)
    return present if present is not None and means(present, conflist) else encode(conflist)


def loaded_before(path: str) -> list[str]:
    """Return the files beside `path` that a runtime prefers to it. It loads the first of them only."""
    directory, name = os.path.split(os.path.abspath(path))
    try:
        with os.scandir(directory) as listing:
            rivals = [
                entry.path
                for entry in listing
                if entry.name.endswith(LOADED_SUFFIXES)
                and os.fsencode(entry.name) < os.fsencode(name)
                and not entry.is_dir(follow_symlinks=False)
            ]
    except (FileNotFoundError, NotADirectoryError):
        return []
    except OSError as error:
        raise KubeError(f"Cannot list {directory}: {error.strerror}.") from error
    return sorted(rivals, key=os.fsencode)


def unloaded_name(path: str) -> str:
    """Return a free name beside `path` that no runtime loads."""
    candidate, count = f"{path}.disabled", 1
    while os.path.lexists(candidate):
        count += 1
        candidate = f"{path}.disabled-{count}"
    return candidate


def subnets_in(path: str) -> list[str]:
    """Return the subnets of a conflist that `render` made, or none."""
    try:
        ranges = json.loads(read_text(path) or "")["plugins"][0]["ipam"]["ranges"]
        return [str(each[0]["subnet"]) for each in ranges]
    except (ValueError, LookupError, TypeError):
        return []
