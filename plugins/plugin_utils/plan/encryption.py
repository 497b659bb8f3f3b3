"""Plans the way from the encryption keys that the control planes have to the one that they should have.

No progress is stored. At each point, every API server can read what any of them writes and all that is stored: a key
is first given to all, then made the one that they write with, and the others go once all Secrets are written anew.
"""

from __future__ import annotations

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Literal

from ...module_utils import paths
from ...module_utils.errors import some_of
from ...module_utils.kubeadm import manifests, ring
from ...module_utils.kubeadm.ring import PLAIN
from ..render import protections
from ..render.components import API_SERVER
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.api_server import NONE
from .cluster import Cluster
from .resolve import Resolved

# The names of the key that this run makes for a rotation, and of a new cluster's first.
NEW, _FIRST = "new", "first"


@dataclass(frozen=True)
class HostKeys:
    node: str
    # Its ring, once it has enrolled and has its settings. None if it gets another's.
    names: list[str] | None
    is_pending: bool
    # kube_encryption.
    wanted: str | None


@dataclass(frozen=True)
class Step:
    kind: Literal["obtain", "move", "rewrite"]
    host: str
    node: str
    target: str
    before: list[str] = field(default_factory=list)
    after: list[str] = field(default_factory=list)


def _is_widened(node: Resolved) -> bool:
    return bool(node.cluster.restored and node.spec.first and not node.host["static_pods"].get("ring_is_restored"))


def seed(node: Resolved, shared: list[ring.Key]) -> ring.Seed:
    return ring.Seed(None if node.spec.first else shared, _is_widened(node))


def of_host(node: Resolved, documents: KubeadmDocuments) -> HostKeys | None:
    if not (node.spec.control_plane and protections.is_encrypted(node.spec, documents.cluster)):
        return None
    facts = node.host["static_pods"].get("ring", {})
    names: list[str] | None = None
    if node.is_member:
        names = facts.get("names", [PLAIN])
    elif node.spec.first:
        names = ring.widened(facts) if _is_widened(node) else facts.get("names", [_FIRST])
    return HostKeys(
        node.spec.name, names, node.is_member and facts.get("is_pending", False), node.spec.settings.encryption
    )


def host_problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    pods, facts = node.host["static_pods"], node.host["static_pods"].get("ring", {})
    if not of_host(node, documents) or not (node.is_member or node.spec.first):
        return
    flag = manifests.flag(pods["manifests"].get(API_SERVER, ""), protections.ENCRYPTION)
    is_needed = flag == paths.ENCRYPTION_CONFIG or (
        _is_widened(node) and node.spec.standing.has_keys and not facts.get("known")
    )
    if "error" in facts or (is_needed and "names" not in facts):
        yield (
            f"{facts.get('error', f'{paths.ENCRYPTION_CONFIG} is missing.')} The Secrets cannot be read without it. "
            "Copy it from another control plane, or from a backup."
        )


def steps(hosts: Mapping[str, HostKeys], source: str | None, rotates: bool) -> list[Step]:
    """`source` is the host whose ring a new control plane gets. A rotation that was interrupted is only finished."""
    shared = hosts[source].names if source and source in hosts else None
    rings = {host: list(names) for host, keys in hosts.items() if (names := keys.names or shared)}
    if not rings:
        return []
    order = sorted(rings, key=lambda host: hosts[host].node)
    pending, wanted = {host for host in order if hosts[host].is_pending}, hosts[order[0]].wanted
    keys = {name for names in rings.values() for name in names} - {PLAIN}
    target = max(keys, key=lambda name: (ring.age(name), name), default=NEW if wanted else PLAIN)
    target = PLAIN if wanted == NONE else target
    if not pending and all(names == [target] for names in rings.values()):
        if not rotates:
            return []
        target = NEW
    holder = next((host for host in order if target in rings[host]), order[0])
    found = [Step("obtain", holder, hosts[holder].node, target)]

    def move(host: str, after: list[str]) -> None:
        if after != rings[host] or host in pending:
            found.append(Step("move", host, hosts[host].node, target, rings[host], after))
            rings[host] = after
            pending.discard(host)

    # The last can write with it at once, as the others read it by then.
    for host in order[:-1]:
        move(host, list(dict.fromkeys([*rings[host], target])))
    for host in reversed(order):
        move(host, list(dict.fromkeys([target, *rings[host]])))
    found.append(Step("rewrite", order[0], hosts[order[0]].node, target))
    for host in order:
        move(host, [target])
    return found


def absent(hosts: Mapping[str, HostKeys], control_planes: Collection[str], cluster: Cluster) -> str:
    """Name the API servers that the run cannot give a key, if there are any."""
    names, nodes = {keys.node for keys in hosts.values()}, cluster.live.get("nodes", {})
    lacking = [host for host in control_planes if host not in hosts]
    return some_of(lacking or [name for name, live in nodes.items() if live["control_plane"] and name not in names])


def words(step: Step) -> str:
    if step.kind == "rewrite":
        return "write all Secrets anew"
    if step.after == [step.target] and step.before[0] == step.target:
        return "take the earlier encryption keys out of use"
    how = "in plain text" if step.target == PLAIN else "with the new key"
    return f"{'write' if step.after[0] == step.target else 'read'} Secrets {how}"
