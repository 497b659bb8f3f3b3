"""A node's list of typed addresses: how it is built, and how it joins a list that an agent keeps."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from .. import names
from ..clients.client import Json
from ..errors import KubeError
from ..names import family_of

INTERNAL, EXTERNAL, ROUTER = "InternalIP", "ExternalIP", "CiliumInternalIP"
LOCAL_ORDER = ((EXTERNAL, 4), (INTERNAL, 4), (INTERNAL, 6), (ROUTER, 4), (ROUTER, 6), (EXTERNAL, 6))


class Address(NamedTuple):
    type: str
    ip: str

    @property
    def slot(self) -> tuple[str, int]:
        return self.type, family_of(self.ip)


def canonical(text: object) -> str:
    """Return the one spelling by which an IP is compared, or "" if it is not an IP."""
    try:
        return str(names.ip_address(text))
    except KubeError:
        return ""


def annotation(resource: Json, name: str) -> str:
    """Read one of Cilium's annotations, in its current spelling or else in the old one."""
    found = resource.get("metadata", {}).get("annotations") or {}
    return str(found.get(f"network.cilium.io/{name}") or found.get(f"io.cilium.network.{name}") or "")


def of_node(node: Json) -> list[Address]:
    """Return the valid addresses of a Kubernetes Node, then the routers in its annotations."""
    listed = [
        Address(entry["type"], canonical(entry.get("address")))
        for entry in node.get("status", {}).get("addresses") or []
        if entry.get("type") in (INTERNAL, EXTERNAL)
    ]
    routers = [Address(ROUTER, canonical(annotation(node, f"ipv{n}-cilium-host"))) for n in (4, 6)]
    return [address for address in dict.fromkeys(listed + routers) if address.ip]


def _built(from_node: Sequence[Address], local: Sequence[Address]) -> list[Address]:
    result = list(from_node)
    for address in local:
        if all(address.ip != other.ip for other in result):
            result.append(address)
    return result


def _merged(live: list[Address], built: list[Address], local: Sequence[Address]) -> list[Address]:
    # A node has one router for each family. One that is given replaces the agent's,
    # but one from an annotation, which may be stale, does not join it.
    given = {address.slot for address in local if address.type == ROUTER}
    kept = [address for address in live if address.slot not in given or address in built]
    settled = given | {address.slot for address in kept if address.type == ROUTER}
    listed = {address.ip for address in kept}
    return kept + [
        address for address in built if address.ip not in listed and (address in local or address.slot not in settled)
    ]


def entries(
    live: Sequence[Json],
    from_node: Sequence[Address],
    local: Sequence[Address],
    rebuild: bool,
    keys: tuple[str, str] = ("type", "ip"),
) -> list[Json]:
    """Return the list to store. An entry that stays is kept as it was written."""
    type_key, ip_key = keys
    seen = [Address(str(entry.get(type_key)), canonical(entry.get(ip_key))) for entry in live]
    built = _built(from_node, local)
    wanted = built if rebuild else _merged(seen, built, local)
    if wanted == seen:
        return list(live)
    written = dict(zip(seen, live))
    return [written.get(address) or dict(zip(keys, address)) for address in dict.fromkeys(wanted)]
