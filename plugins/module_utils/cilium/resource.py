"""Works out a CiliumNode from the live one, the Kubernetes Node and the options."""

from __future__ import annotations

import copy

from ..clients.client import Json
from ..unknown import UNKNOWN
from . import addresses, cidrs, cloud
from .local import OPERATOR_MODES, LocalNode
from .netconf import THRESHOLDS


def pod_cidrs(resource: Json | None) -> list[str]:
    return list((resource or {}).get("spec", {}).get("ipam", {}).get("podCIDRs") or [])


def _set(parent: Json, section: str, key: str, value: object) -> None:
    """Set a field, or remove it if the value is empty. An empty field that is there stays as it is."""
    if value:
        parent.setdefault(section, {})[key] = value
    elif parent.get(section, {}).get(key):
        del parent[section][key]


def _set_number(spec: Json, section: str, key: str, value: int, is_new: bool) -> None:
    """The agent leaves a zero out when it writes, so only a new object has it spelled out."""
    if is_new or spec.get(section, {}).get(key, 0) != value:
        spec.setdefault(section, {})[key] = value


def _own(metadata: Json, node: Json, rebuild: bool) -> None:
    name, uid = node["metadata"]["name"], node["metadata"]["uid"]
    owner = {"apiVersion": "v1", "kind": "Node", "name": name, "uid": uid}
    owners = [] if rebuild else metadata.get("ownerReferences") or []
    if not any(owner.items() <= other.items() for other in owners):
        others = [other for other in owners if (other["kind"], other["name"]) != ("Node", name)]
        metadata["ownerReferences"] = [*others, owner]

    kept = {} if rebuild else metadata.get("labels") or {}
    labels = {**kept, **(node["metadata"].get("labels") or {})}
    if labels:
        metadata["labels"] = labels
    else:
        metadata.pop("labels", None)


def _wanted_cidrs(live: list[str], node: Json, local: LocalNode, rebuild: bool) -> list[str]:
    given, kept = local.pod_cidrs, [] if rebuild else live
    if not given and not kept and local.mode == "kubernetes":
        given = node.get("spec", {}).get("podCIDRs") or []
    if local.mode in OPERATOR_MODES or not (given or rebuild):
        return live
    wanted = [UNKNOWN] if UNKNOWN in given else cidrs.laid_over(kept, given)
    return live if [*map(cidrs.canonical, wanted)] == [*map(cidrs.canonical, live)] else wanted


def desired(live: Json | None, node: Json, local: LocalNode, facts: dict[str, str], overrides: dict[str, Json]) -> Json:
    """Return the object to store. It equals `live` if there is nothing to do."""
    is_new = live is None
    rebuild = is_new or local.authoritative
    blank = {"apiVersion": "cilium.io/v2", "kind": "CiliumNode", "metadata": {"name": local.name}}
    result: Json = copy.deepcopy(live or blank)
    spec = result.setdefault("spec", {})

    _own(result["metadata"], node, rebuild)
    if local.wireguard_key:
        _set(result["metadata"], "annotations", "network.cilium.io/wg-pub-key", local.wireguard_key)

    listed = addresses.entries(spec.get("addresses") or [], addresses.of_node(node), local.addresses, rebuild)
    if listed or spec.get("addresses"):
        spec["addresses"] = listed
    _set(spec, "ipam", "podCIDRs", _wanted_cidrs(pod_cidrs(live), node, local, rebuild))
    if rebuild or local.encryption_key is not None:
        _set_number(spec, "encryption", "key", local.encryption_key or 0, is_new)
    for version in (4, 6):
        key, ip = f"ipv{version}", local.health.get(version, "")
        if (ip or rebuild) and not (ip and ip == addresses.canonical(spec.get("health", {}).get(key))):
            _set(spec, "health", key, ip)

    cloud.describe(spec, node, local.mode, facts, rebuild)
    if rebuild and local.mode == "cluster-pool-v2":
        for key in set(THRESHOLDS) - set(overrides.get("ipam", {})):
            _set(spec, "ipam", key, None)
    for section, values in overrides.items():
        for key, value in values.items():
            if key in THRESHOLDS:
                _set_number(spec, section, key, value, is_new)
            else:
                spec.setdefault(section, {})[key] = value
    return result
