"""Chooses the member from which an etcd without a quorum goes on."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

from ...module_utils.findings import Findings
from ...module_utils.rebuild.survivor import Standing
from . import machine


def choose(
    standings: Mapping[str, Standing],
    silent: Mapping[str, Sequence[str]],
    claims: Iterable[machine.Claim],
    findings: Findings,
) -> str:
    """`silent` has the addresses of each control plane that did not answer."""
    logs = {host: found.log for host, found in standings.items() if found.log}
    for claim in (claim for claim in claims if claim.host in logs):
        found = standings[claim.host]
        if not (found.enrolment["record"] and machine.is_proven(claim, found.enrolment)):
            findings.problem(
                f"{claim.host} is {machine.whose(found.enrolment)}, and is not known as this cluster's host."
            )
        elif found.has_expired:
            findings.problem(f"{claim.host} has certificates that have expired. Run bootstrap, which replaces them.")
        elif found.quorum > 1 or (found.quorum and not found.is_chosen):
            findings.problem(f"etcd has a quorum, of which {claim.host} is a part. Remove dead members with reset.")
    heard = {address for found in standings.values() for address in found.listening}
    for host in (host for host, addresses in silent.items() if heard & set(addresses)):
        findings.problem(f"{host} cannot be reached, and yet its etcd runs. Make it reachable, or switch it off.")
    if len({log.cluster for log in logs.values()}) > 1:
        findings.problem(f"{', '.join(logs)} have the data of different etcd clusters. Correct the inventory.")
    if not logs:
        findings.problem("No control plane that answers has etcd's data. Use the playbook baremetal.kube.restore.")
    findings.stop_if_any("This recovery")
    if silent:
        findings.warn(f"{', '.join(silent)} did not answer. Writes that only those members have are lost.")
    return max(logs, key=lambda host: (standings[host].is_chosen, logs[host].term, logs[host].index))
