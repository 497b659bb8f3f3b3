"""What the user says about the node: the options that both Cilium modules have."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from .. import names
from ..errors import KubeError
from ..findings import Findings
from ..names import family_of
from ..options import entries
from ..unknown import UNKNOWN
from . import cidrs
from .addresses import EXTERNAL, INTERNAL, LOCAL_ORDER, ROUTER, Address

OPERATOR_MODES = ("cluster-pool", "cluster-pool-v2")
CLOUD_MODES = ("eni", "azure", "alibabacloud")
MODES = (*OPERATOR_MODES, "kubernetes", "multi-pool", "crd", "delegated-plugin", *CLOUD_MODES)

OPTIONS: dict[str, dict[str, Any]] = {
    "node_name": {"type": "str", "required": True},
    "ipam_mode": {"type": "str", "default": "cluster-pool", "choices": list(MODES)},
    "authoritative": {"type": "bool", "default": False},
    "internal_ips": {"type": "list", "elements": "str"},
    "external_ips": {"type": "list", "elements": "str"},
    "router_ips": {"type": "list", "elements": "str"},
    "health_ips": {"type": "list", "elements": "str"},
    "pod_cidrs": {"type": "list", "elements": "str"},
    "encryption_key": {"type": "int", "no_log": False},
    "wireguard_public_key": {"type": "str", "no_log": False},
}


@dataclass(frozen=True)
class LocalNode:
    """Checked options. What was omitted is empty, or None where 0 is a value."""

    name: str
    mode: str
    authoritative: bool
    addresses: list[Address]
    health: dict[int, str]
    pod_cidrs: list[str]
    encryption_key: int | None
    wireguard_key: str


def at_most(number: int | None, most: int) -> int | None:
    if number is not None and not 0 <= number <= most:
        raise KubeError(f"{number} is out of range. Give a whole number from 0 to {most}.")
    return number


def _by_family(values: Any) -> dict[int, str]:
    given = entries(values)
    if any(str(text) in ("0.0.0.0", "::") for text in given):
        raise KubeError(f"{', '.join(given)} is not a node's address. Give one that other nodes can reach.")
    return {family_of(ip): ip for ip in names.node_ips(given)}


def _wireguard_key(text: str) -> str:
    # The value is left out of the message, since a private key looks much the same.
    if text and not re.fullmatch(r"[A-Za-z0-9+/]{43}=", text):
        raise KubeError("It is not a WireGuard public key. Give the 44 characters that `wg pubkey` prints.")
    return text


def read(params: dict[str, Any], findings: Findings, check_mode: bool) -> LocalNode:
    def ips(option: str) -> dict[int, str]:
        return findings.check(option, _by_family, params[option]) or {}

    name = findings.check("node_name", names.node_name, params["node_name"])
    given = {INTERNAL: ips("internal_ips"), EXTERNAL: ips("external_ips"), ROUTER: ips("router_ips")}
    is_unknown = check_mode and UNKNOWN in entries(params["pod_cidrs"])
    pod_cidrs = [UNKNOWN] if is_unknown else findings.check("pod_cidrs", cidrs.checked, params["pod_cidrs"])
    key = (params["wireguard_public_key"] or "").strip()
    return LocalNode(
        name=name or "",
        mode=params["ipam_mode"],
        authoritative=params["authoritative"],
        addresses=[Address(kind, given[kind][n]) for kind, n in LOCAL_ORDER if n in given[kind]],
        health=ips("health_ips"),
        pod_cidrs=pod_cidrs or [],
        encryption_key=findings.check("encryption_key", at_most, params["encryption_key"], 255),
        wireguard_key=findings.check("wireguard_public_key", _wireguard_key, key) or "",
    )
