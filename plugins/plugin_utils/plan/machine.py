"""Tells whether the machine that answered is the host that the inventory means, and of this cluster.

An address is no proof, as it may have been given to another machine.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass
from ipaddress import ip_address

from ...module_utils.model.observed import Enrolment, NodeFacts


@dataclass(frozen=True)
class Claim:
    """A host of the inventory, with its kube_node_name and all the inventory's hosts."""

    host: str
    node_name: str | None
    inventory: Collection[str]

    def is_named(self, name: str) -> bool:
        return name == self.node_name if self.node_name else _are_alike(self.host, name)

    def other_named(self, name: str) -> str | None:
        """Another host of the inventory that goes by this name."""
        return next((host for host in self.inventory if host != self.host and _are_alike(host, name)), None)


def _are_alike(host: str, name: str) -> bool:
    """One of the two may lack the domain."""
    host = host.lower()
    return host == name or host.startswith(f"{name}.") or (name.startswith(f"{host}.") and not _is_address(name))


def _is_address(text: str) -> bool:
    try:
        return bool(ip_address(text))
    except ValueError:
        return False


def joined_as(enrolment: Enrolment) -> str | None:
    """The name of the Node that the machine is, or began to become."""
    known = enrolment["record"] or enrolment["rebuild"]
    return known["name"] if known else enrolment.get("name") if enrolment["traces"] else None


def whose(enrolment: Enrolment) -> str:
    name, host = joined_as(enrolment), (enrolment["record"] or {}).get("host")
    what = f"the node {name}" if name else f"the host {enrolment['hostname']}"
    known_as = f", which the inventory called {host}" if host and host != name else ""
    return f"{what} (machine id {enrolment['machine_id']}{known_as})"


def is_proven(claim: Claim, enrolment: Enrolment) -> bool:
    name = joined_as(enrolment)
    if name and claim.node_name:
        return name == claim.node_name
    recorded = enrolment["last_host"]
    if recorded == claim.host:
        return True
    return claim.is_named(name or enrolment["hostname"]) and not (name and recorded in claim.inventory)


def mistaken(claim: Claim, enrolment: Enrolment, nodes: Mapping[str, NodeFacts]) -> str | None:
    """Say why this is another machine, if anything shows that. `nodes` are the cluster's."""
    name = joined_as(enrolment)
    if is_proven(claim, enrolment):
        return None
    if claim.node_name:
        # A blank machine may be given any name, and a worker whose join failed may still take another.
        record = enrolment["record"] or {}
        is_free = not name or (enrolment["last_host"] == claim.host and record.get("phase") != "done")
        if is_free:
            return None
        return (
            f"kube_node_name is {claim.node_name}, and this machine is {whose(enrolment)}. A Node cannot be renamed. "
            "Correct the host's address or its kube_node_name."
        )
    own = name or enrolment["hostname"]
    is_anothers = (name and enrolment["last_host"] in claim.inventory) or claim.other_named(own)
    if is_anothers or (name and claim.host.lower() in nodes):
        return (
            f"This machine is {whose(enrolment)}, and not {claim.host}. Correct the host's address. If the inventory "
            f"does mean this machine, set its kube_node_name to {own}."
        )
    return None


def of_other_cluster(enrolment: Enrolment, ca_hashes: Collection[str]) -> bool:
    return bool(ca_hashes and enrolment["ca_hashes"]) and not set(ca_hashes) & set(enrolment["ca_hashes"])


def cloned(enrolment: Enrolment, addresses: Collection[str]) -> Iterator[str]:
    """A copy of a node's disk has its credential. A machine whose id was made anew still has the Node's address."""
    node = enrolment.get("node")
    if not node or not node["ready"] or set(node["ips"]) & set(addresses):
        return
    if node["machine_id"] not in ("", enrolment["machine_id"]):
        yield (
            f"This machine is a copy of {whose(enrolment)}: that Node runs on machine {node['machine_id']}, at "
            f"{', '.join(node['ips'])}. Correct the host's address, or install the copy anew."
        )


def without_strangers(
    enrolments: Mapping[str, Enrolment], claims: Iterable[Claim]
) -> tuple[dict[str, Enrolment], dict[str, str]]:
    """A machine that is not the host says nothing about this cluster. Also return a notice for each of those."""
    found = {claim.host: mistaken(claim, enrolments[claim.host], {}) for claim in claims if claim.host in enrolments}
    notices = {host: f"{host} counts as out of reach. {problem}" for host, problem in found.items() if problem}
    return {host: enrolment for host, enrolment in enrolments.items() if host not in notices}, notices
