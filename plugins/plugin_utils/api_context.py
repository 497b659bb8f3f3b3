"""Chooses the context of kube_api_kubeconfig that a run uses. The current one may be another cluster's."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

from ..module_utils.clients import kubeconfig
from ..module_utils.cluster import describe
from ..module_utils.errors import KubeError
from ..module_utils.model.observed import Enrolment, LiveCluster
from . import certificates
from .admin_kubeconfig import is_ours
from .plan import endpoint
from .settings.variables import Settings


@dataclass(frozen=True)
class Evidence:
    """What the inventory and its hosts say of their cluster."""

    # The CA hashes of its control planes, or those given for a join.
    pins: Collection[str]
    server: str | None
    # Those of its workers. One of them may be a stray, so they only confirm the current context.
    workers_pins: Collection[str]


def administered(settings: Settings, control_planes: Sequence[str], enrolments: Mapping[str, Enrolment]) -> LiveCluster:
    """Describe the cluster through kube_api_kubeconfig. `context` is the one for the rest of the run."""
    path, given = str(settings.api_kubeconfig), endpoint.given(settings)
    found = {host: enrolment["ca_hashes"] for host, enrolment in enrolments.items()}
    evidence = Evidence(
        {pin for host in control_planes for pin in found.get(host, ())} or set(settings.join_ca_hash),
        given and f"https://{given}",
        {pin for pins in found.values() for pin in pins},
    )
    context = choose(path, evidence, is_written=path == settings.admin_kubeconfig_path)
    live = describe.administered(kubeconfig.load(kubeconfig.InContext(path, context)))
    if evidence.pins and not set(evidence.pins) & set(live["ca_hashes"]):
        raise KubeError(
            f"{path} leads to {live['server']}, whose CA is not that of the inventory's control planes or of "
            "kube_join_ca_hash. Give a kubeconfig that has a context for this cluster."
        )
    return {**live, "context": context}


def choose(path: str, evidence: Evidence, is_written: bool) -> str:
    """`is_written` tells whether runs add their cluster to this file."""
    current, places = kubeconfig.places(path)
    pins = {name: set(certificates.pins(place.ca_pem)) for name, place in places.items()}
    by_ca = [name for name in places if pins[name] & set(evidence.pins)]
    by_server = [name for name in by_ca or places if places[name].server == evidence.server]
    fitting = by_ca if current in by_ca else by_server or by_ca
    if current in fitting or (not fitting and pins.get(current, set()) & set(evidence.workers_pins)):
        return current
    if len(best := [name for name in fitting if is_ours(name)] or fitting) == 1:
        return best[0]
    others = [name for name in places if places[name] != places.get(current)]
    if fitting or any(map(is_ours, others)) or (is_written and others):
        raise KubeError(
            f"It is not clear which context of {path} is this inventory's cluster: {', '.join(fitting or places)}. "
            "Give a file of one context, as `kubectl config view --minify --flatten --context NAME` prints it. "
            "For a cluster that is yet to be made, unset the variable."
        )
    return current
