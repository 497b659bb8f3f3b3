"""The local node configuration that follows from a node's record and the options."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from ..clients.client import Json
from ..errors import KubeError
from ..findings import Findings
from ..unknown import UNKNOWN
from . import cidrs, record
from .local import CLOUD_MODES

OPTIONS: dict[str, dict[str, Any]] = {
    "enable_ipv4": {"type": "bool", "default": True},
    "enable_ipv6": {"type": "bool", "default": True},
    "ipv4_service_range": {"type": "str", "default": "auto"},
    "ipv6_service_range": {"type": "str", "default": "auto"},
    "enable_local_node_route": {"type": "bool", "default": True},
}


@dataclass(frozen=True)
class Datapath:
    families: list[int]
    prefixes: list[str]
    local_route: bool

    def allocation(self, node: Json | None) -> list[str]:
        return [cidr for version in self.families for cidr in record.allocation(node or {}, version)]

    def config(self, node: Json | None) -> Json:
        """Describe a record, or with None one that is not known yet."""
        result: Json = {"auxiliary_prefixes": self.prefixes, "enable_local_node_route": self.local_route}
        for version in (4, 6):
            found = cidrs.of_family(self.allocation(node), version)
            if node is None and version in self.families:
                found = [UNKNOWN, UNKNOWN]
            result[f"ipv{version}_primary_cidr"] = found[0] if found else None
            result[f"ipv{version}_secondary_cidrs"] = found[1:]
        return result


def _service_range(text: str, version: int) -> list[str]:
    if text == "auto":
        return []
    try:
        found = cidrs.checked([text])
    except KubeError as error:
        raise KubeError(f"{error} Or give auto.") from None
    if len(found) != 1 or not cidrs.of_family(found, version):
        raise KubeError(f"{text!r} is not one IPv{version} CIDR. Give one, or auto.")
    return found


def read(params: dict[str, Any], findings: Findings) -> Datapath:
    families = [version for version in (4, 6) if params[f"enable_ipv{version}"]]
    if not families:
        findings.problem("enable_ipv4", "It is false, and so is enable_ipv6. Enable at least one.")
    prefixes = []
    for version in (4, 6):
        option = f"ipv{version}_service_range"
        prefixes += findings.check(option, _service_range, params[option], version) or []
    local_route = params["enable_local_node_route"] and params["ipam_mode"] not in CLOUD_MODES
    return Datapath(families, prefixes, local_route)
