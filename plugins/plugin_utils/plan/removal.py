"""Decides how the named hosts leave the cluster, and refuses what would break the rest of it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from ...module_utils.findings import Findings
from ...module_utils.kubeadm.enrolment import INIT, JOIN_CONTROL_PLANE
from ...module_utils.model.observed import Enrolment, NodeFacts
from ..settings import parsers
from . import machine
from .cluster import Cluster


@dataclass(frozen=True)
class Target:
    """A host to remove. `hints` are the names and addresses that the inventory has for it."""

    claim: machine.Claim
    control_plane: bool
    enrolment: Enrolment | None
    hints: Sequence[str]

    @property
    def host(self) -> str:
        return self.claim.host


@dataclass(frozen=True)
class Removal:
    """How one host leaves."""

    host: str
    name: str
    addresses: list[str]
    in_cluster: bool
    leaves_etcd: bool
    # Whether its kubelet can confirm that a pod is gone.
    is_running: bool
    # Whether the machine that answered is that node. Otherwise the run cannot empty it, and its drain deletes no data.
    is_the_node: bool
    # Of the machine to empty, if one is proven to be the host.
    machine_id: str | None


def node_of(hints: Sequence[str], nodes: Mapping[str, NodeFacts]) -> str | None:
    """Find the Node of a host that cannot say: by name, else by address."""
    by_address = (name for name, node in nodes.items() if set(node["ips"]) & set(hints))
    return next((hint for hint in hints if hint in nodes), None) or next(by_address, None)


def plan(
    targets: Sequence[Target], others: Sequence[str], staying: Cluster, findings: Findings, pinned: Sequence[str] = ()
) -> list[Removal]:
    """`staying` is the cluster as the hosts that stay see it. With no `others` and no kubeconfig, all of it goes.

    `pinned` is kube_join_ca_hash.
    """
    if others and not staying.has_admin:
        findings.problem(
            f"No control plane that stays can be reached to take the hosts out of the cluster, and "
            f"{', '.join(others[:5])} would be left behind. Bring one back, or name every host to end the cluster."
        )
    nodes = staying.live.get("nodes", {})
    heads = [target.enrolment for target in targets if target.control_plane and target.enrolment]
    ca_hashes = staying.ca_hashes or next((head["ca_hashes"] for head in heads if head["ca_hashes"]), [*pinned])
    steps: list[Removal] = []
    in_cluster = bool(others) or staying.has_admin
    for target in sorted(targets, key=lambda target: (target.control_plane, target.enrolment is not None)):
        if doubts := list(_doubts(target, nodes, ca_hashes)):
            findings.problem(f"{target.host}: {doubts[0]}")
            continue
        known = machine.joined_as(target.enrolment) if target.enrolment else None
        name = known or _node_of(target, nodes)
        node = nodes.get(name or "")
        if not target.enrolment and node and node["ready"]:
            findings.problem(f"{target.host} cannot be reached, and yet its Node {name} is Ready. Is it really dead?")
        elif node and node["ready"] and not known and not set(node["ips"]) & set(target.hints):
            # A host that was just reinstalled knows nothing of its Node, but still has its address.
            findings.problem(
                f"{target.host} is not a node of this cluster, and yet the Node {name} is Ready. If that was this "
                "host a moment ago, run again in a minute. If it is another machine, set kube_node_name."
            )
        # The groups may have changed since it joined.
        record = (target.enrolment["record"] if target.enrolment else None) or {}
        control_plane = (
            target.control_plane
            or bool(node and node["control_plane"])
            or record.get("action") in (INIT, JOIN_CONTROL_PLANE)
        )
        if control_plane and staying.has_admin:
            _check_control_plane(target, node, staying, findings)
        is_ours = bool(target.enrolment and machine.is_proven(target.claim, target.enrolment))
        if target.enrolment and not is_ours:
            findings.warn(f"{target.host}: {machine.whose(target.enrolment)} is no node, and was left as it is.")
        steps.append(
            Removal(
                host=target.host,
                name=name or target.hints[0],
                addresses=[*target.hints, *(node["ips"] if node else ()), *filter(None, [record.get("address")])],
                in_cluster=in_cluster,
                leaves_etcd=in_cluster and control_plane,
                is_running=bool(node and node["ready"] and known),
                is_the_node=bool(known),
                machine_id=target.enrolment["machine_id"] if target.enrolment and is_ours else None,
            )
        )
    if not in_cluster and len(steps) == len(targets):
        _check_end(heads, {step.name for step in steps}, findings)
    return steps


def _doubts(target: Target, nodes: Mapping[str, NodeFacts], ca_hashes: Sequence[str]) -> Iterator[str]:
    """To empty a machine, it is not enough that nothing speaks against it."""
    enrolment = target.enrolment
    if not enrolment:
        return
    is_node = bool(enrolment["record"] or enrolment["traces"] or enrolment["etcd_data"])
    if problem := machine.mistaken(target.claim, enrolment, nodes):
        yield problem
    elif is_node and not machine.is_proven(target.claim, enrolment):
        name = machine.joined_as(enrolment) or enrolment["hostname"]
        yield (
            f"Nothing shows that this machine is the one meant. It is {machine.whose(enrolment)}. If it is to be "
            f"emptied, set its kube_node_name to {name}."
        )
    elif is_node and machine.of_other_cluster(enrolment, ca_hashes):
        yield (
            f"This machine is {machine.whose(enrolment)} of another cluster: their CAs differ. Correct its address, "
            "or reset it with an inventory that has this host alone."
        )
    yield from machine.cloned(enrolment, target.hints)


def _node_of(target: Target, nodes: Mapping[str, NodeFacts]) -> str | None:
    """The host's address may have gone to another host of the inventory."""
    name = node_of(target.hints, nodes)
    return None if name and not target.claim.is_named(name) and target.claim.other_named(name) else name


def _check_end(heads: Sequence[Enrolment], named: set[str], findings: Findings) -> None:
    """An inventory may have only a part of its cluster."""
    nodes: Mapping[str, NodeFacts] = next(
        (head["administered"]["nodes"] for head in heads if "administered" in head), {}
    )
    if left := sorted(name for name, node in nodes.items() if node["ready"] and name not in named):
        findings.problem(
            f"This would end the cluster, whose Nodes {', '.join(left[:5])} are Ready and not among the hosts that "
            "answer. Add them to the inventory, or delete those Nodes first."
        )


def _check_control_plane(target: Target, node: NodeFacts | None, staying: Cluster, findings: Findings) -> None:
    if not staying.api_host:
        findings.problem(f"{target.host} is a control plane, and only another one can take it out of etcd.")
    elif node and parsers.endpoint(staying.live["server"])[0] in node["ips"]:
        findings.problem(f"{target.host} has the cluster's endpoint, {staying.live['server']}, so the rest needs it.")
