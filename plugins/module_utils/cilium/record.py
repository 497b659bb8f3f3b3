"""A node as Cilium keeps it in the key-value store: the JSON that Go makes of its Node type."""

from __future__ import annotations

import base64
import ipaddress
import json
import re
from dataclasses import dataclass, field
from typing import Any

from .. import names
from ..clients.client import Json
from ..errors import KubeError
from . import addresses, cidrs
from .local import LocalNode

# Cilium's reserved identity "host", which a node has unless a join gives it another.
_HOST_IDENTITY = 1
_TYPES = {"Cluster": str, "ClusterID": int, "NodeIdentity": int, "Labels": dict, "IPAddresses": list}


@dataclass(frozen=True)
class Membership:
    """What places a node in a cluster, from the options or from the reply to a join. None is omitted."""

    cluster: str
    cluster_id: int | None
    labels: dict[str, str] | None
    identity: int | None = None
    primary_cidrs: list[str] = field(default_factory=list)


def cluster_name(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,252}", text):
        raise KubeError(f"{text!r} is not a cluster name. Use letters, digits, '-', '_' and '.'.")
    return text


def _packed(cidr: str, as_text: bool) -> Json | str:
    if as_text:
        return cidr
    network = ipaddress.ip_network(cidr)
    return {"IP": str(network.network_address), "Mask": base64.b64encode(network.netmask.packed).decode()}


def _unpacked(value: Any) -> str:
    try:
        if isinstance(value, str) and re.fullmatch(r"[0-9A-Fa-f:.]+/[0-9]+", value):
            return str(ipaddress.ip_network(value, False))
        address = names.ip_address(value["IP"])
        # Go may hold an IPv4 mask in 16 bytes.
        mask = base64.b64decode(value["Mask"], validate=True)[-len(address.packed) :]
        network = ipaddress.ip_network(f"{address}/{bin(int.from_bytes(mask, 'big')).count('1')}", False)
        if network.netmask.packed == mask:
            return str(network)
    except (KubeError, LookupError, TypeError, ValueError):
        pass
    raise KubeError(f"{value!r} is not a CIDR, either as text or as an IP and a Mask.")


def _stored_cidrs(record: Json, version: int) -> list[Any]:
    secondary = record.get(f"IPv{version}SecondaryAllocCIDRs") or []
    values = [record.get(f"IPv{version}AllocCIDR"), *(secondary if isinstance(secondary, list) else [secondary])]
    return [value for value in values if value]


def allocation(record: Json, version: int) -> list[str]:
    """Return the CIDRs of one family, the primary one first."""
    return [_unpacked(value) for value in _stored_cidrs(record, version)]


def parse(content: bytes) -> Json:
    try:
        record = json.loads(content)
    except (ValueError, RecursionError):
        record = None
    if not isinstance(record, dict):
        raise KubeError("It is not a JSON object.")
    for key, kind in _TYPES.items():
        if record.get(key) is not None and type(record[key]) is not kind:
            raise KubeError(f"Its {key} is {record[key]!r}, which has the wrong type.")
    if not all(isinstance(entry, dict) for entry in record.get("IPAddresses") or []):
        raise KubeError("Its IPAddresses are not objects of a Type and an IP.")
    for version in (4, 6):
        allocation(record, version)
    return record


def granted(reply: Json, asked: Membership) -> Membership:
    return Membership(
        cluster=cluster_name(reply.get("Cluster") or asked.cluster),
        cluster_id=reply.get("ClusterID") or 0,
        labels=reply.get("Labels") or {},
        identity=reply["NodeIdentity"],
        primary_cidrs=[_unpacked(reply[key]) for key in ("IPv4AllocCIDR", "IPv6AllocCIDR") if reply.get(key)],
    )


def desired(live: Json | None, local: LocalNode, member: Membership, families: list[int]) -> Json:
    """Return the record to store. It equals `live` if there is nothing to do."""
    rebuild = live is None or local.authoritative
    result = dict(live or {})
    # Older agents cannot read CIDRs as text, so that form is written only to a record that has it.
    as_text = any(isinstance(value, str) for version in (4, 6) for value in _stored_cidrs(result, version))

    def put(key: str, value: object) -> None:
        # To Go, a missing key, null and an empty value are the same.
        if live is None or (result.get(key) or None) != (value or None):
            result[key] = value

    def settle(key: str, given: object, default: object) -> None:
        if given is not None or rebuild:
            put(key, default if given is None else given)

    put("Name", local.name)
    put("Cluster", member.cluster)
    settle("Source", None, "local")
    settle("ClusterID", member.cluster_id, 0)
    settle("NodeIdentity", member.identity, _HOST_IDENTITY)
    settle("EncryptionKey", local.encryption_key, 0)
    settle("WireguardPubKey", local.wireguard_key or None, "")
    kept_labels = {} if rebuild or member.identity else result.get("Labels") or {}
    put("Labels", {**kept_labels, **(member.labels or {})})
    listed = result.get("IPAddresses") or []
    put("IPAddresses", addresses.entries(listed, [], local.addresses, rebuild, ("Type", "IP")))

    for version in (4, 6):
        health = local.health.get(version)
        if health != addresses.canonical(result.get(f"IPv{version}HealthIP")):
            settle(f"IPv{version}HealthIP", health, "")
        current = allocation(result, version)
        wanted = [] if rebuild else current
        if version in families:
            wanted = cidrs.of_family(local.pod_cidrs, version) or wanted
            for primary in cidrs.of_family(member.primary_cidrs, version):
                wanted = [primary, *(cidr for cidr in wanted[1:] if cidr != primary)]
        if live is None or wanted != current:
            put(f"IPv{version}AllocCIDR", _packed(wanted[0], as_text) if wanted else None)
            put(f"IPv{version}SecondaryAllocCIDRs", [_packed(cidr, as_text) for cidr in wanted[1:]] or None)
    return result
