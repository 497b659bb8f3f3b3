"""Decides what kubeadm has to do on a host, and refuses what must not be done."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from ...module_utils import paths, versions
from ...module_utils.kubeadm import inputs
from ...module_utils.kubeadm.enrolment import INIT, ISSUED, JOIN, JOIN_CONTROL_PLANE
from ...module_utils.model.observed import Record
from ...module_utils.versions import dotted
from ..documents.values import lookup
from ..render.kubeadm_documents import KubeadmDocuments
from . import flag_files, identity, kubelet_health, machine, manifests, patch_directory, upgrading
from .cluster import CONTROL_PLANES, WORKERS
from .resolve import Resolved

VERIFY = "verify"

# Fields of the ClusterConfiguration that cannot change in a live cluster, with kubeadm's default and why not.
_FIXED: dict[tuple[str, ...], tuple[Any, str]] = {
    ("clusterName",): ("kubernetes", "every kubeconfig holds it"),
    ("networking", "dnsDomain"): ("cluster.local", "certificates, tokens and running pods hold it"),
    ("certificatesDir",): ("/etc/kubernetes/pki", "the certificates would have to move"),
    ("encryptionAlgorithm",): ("RSA-2048", "every key would have to be replaced"),
    ("etcd", "local", "dataDir"): (None, "etcd's data would have to move"),
}


def action(node: Resolved) -> str:
    """How this host enrols, or once did."""
    if node.spec.issued:
        return ISSUED
    return INIT if node.spec.first else JOIN_CONTROL_PLANE if node.spec.control_plane else JOIN


def step(node: Resolved) -> str | None:
    """What is left to do: an action, a check that the probe could not make, or nothing."""
    if not node.is_member or (node.spec.issued and identity.reissue_reason(node)):
        return action(node)
    return None if node.enrolment.get("node") and not manifests.awaits_record(node) else VERIFY


def etcd_directory(documents: KubeadmDocuments) -> str | None:
    if lookup(documents.cluster, "etcd", "external"):
        return None
    return str(lookup(documents.cluster, "etcd", "local", "dataDir") or paths.ETCD_DIR)


def record(node: Resolved, documents: KubeadmDocuments) -> Record:
    """What the host stores about its enrolment."""
    spec = node.spec
    found = Record(action=action(node), name=spec.name, version=str(spec.version), host=node.inventory_name)
    if not node.is_member or (node.enrolment["record"] or {}).get("untried"):
        found["untried"] = True
    parts = documents.parts if spec.control_plane else {}
    return {**found, "address": spec.ips[0], "port": spec.settings.api_port, "parts": parts}


def changed_parts(node: Resolved, documents: KubeadmDocuments) -> list[str]:
    """The parts of a live control plane whose settings, patch files or manifests are not the ones last applied."""
    stored = node.enrolment["record"]
    if not (node.is_member and node.spec.control_plane and stored):
        return []
    # An upgrade writes every manifest anew.
    outdated = [] if upgrading.is_due(node) else manifests.outdated(node, documents)
    parts = [
        part for part, wanted in documents.parts.items() if stored["parts"].get(part) != wanted or part in outdated
    ]
    return [*parts, inputs.FILES] if _files_differ(node, documents) else parts


def inputs_of(node: Resolved, documents: KubeadmDocuments) -> inputs.Inputs:
    return inputs.Inputs(documents.files, flag_files.read_by(node, documents) if node.spec.control_plane else {})


def _files_differ(node: Resolved, documents: KubeadmDocuments) -> bool:
    facts, wanted = node.host["static_pods"], inputs_of(node, documents)
    present, in_force = facts.get("files", {}), facts.get("in_force", {})
    if any(present.get(file.path) != inputs.summary(file) for file in wanted.files):
        return True
    read = ((part, path) for part, files in wanted.read_by.items() for path in files if path in present)
    return any(in_force.get(part, {}).get(path) != present[path]["digest"] for part, path in read)


def foreign_state(node: Resolved) -> Iterator[str]:
    enrolment = node.enrolment
    has_etcd = enrolment["etcd_data"] and node.spec.control_plane and not node.spec.settings.etcd_external
    traces = [*enrolment["traces"], paths.ETCD_DIR] if has_etcd else enrolment["traces"]
    if traces and not enrolment["record"]:
        yield (
            f"Something else has set this host up for Kubernetes: it has {', '.join(traces)}. That is not "
            "overwritten. If it is dead, reset it. If it is a working node, the audit gives the variables to adopt it."
        )


def versions_fit(node: Resolved) -> Iterator[str]:
    wanted, server = node.spec.version, node.known.version
    installed = node.installed_version or wanted
    if state := upgrading.must_finish(node):
        yield state
    elif installed.series != wanted.series or (node.spec.control_plane and installed != wanted):
        yield f"kube_version: {wanted} is not this node's {installed}. Use the playbook baremetal.kube.upgrade."
    elif server and wanted.series > server.series:
        yield f"kube_version: {wanted} is newer than the API server's {server}. Use {dotted(server.series)} or older."
    elif (
        server
        and not (node.is_member or node.spec.issued)
        and (wanted != server if node.spec.control_plane else wanted.series != server.series)
    ):
        yield f"kube_version: kubeadm joins a cluster of {server} with that version, not with {wanted}."
    elif server and server.minor - wanted.minor > versions.KUBELET_SKEW:
        yield f"kube_version: {wanted} is over {versions.KUBELET_SKEW} minor versions behind the API server's {server}."


def stranger_problems(node: Resolved, claim: machine.Claim) -> Iterator[str]:
    """Why this machine is not the host, or not of this cluster. Nothing else about it matters then."""
    enrolment, settings = node.enrolment, node.spec.settings
    if problem := machine.mistaken(claim, enrolment, node.cluster.live.get("nodes", {})):
        yield problem
    elif node.is_member:
        yield from machine.cloned(enrolment, [address["ip"] for address in node.host["addresses"]])
        # Certificates that no longer work can be issued anew by another CA; those of a live node are not.
        is_bound = not node.spec.issued or enrolment.get("node")
        if is_bound and machine.of_other_cluster(enrolment, node.cluster.ca_hashes or settings.join_ca_hash):
            where = "the inventory's" if node.cluster.ca_hashes else "that of kube_join_ca_hash"
            yield (
                f"This host is a node of another cluster than {where}: their CAs differ. It is "
                f"{machine.whose(enrolment)}. Correct its address, or reset it with an inventory of its own cluster."
            )


def member_problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    spec, stored = node.spec, node.enrolment["record"]
    if not stored:
        return
    yield from kubelet_health.problems(node, documents)
    was_worker = stored["action"] in (JOIN, ISSUED)
    if was_worker == spec.control_plane:
        was = "worker" if was_worker else "control plane"
        yield f"This host joined as a {was}, and its groups now say otherwise. That takes a reset of the host."
    elif (stored["action"] == ISSUED) != spec.issued:
        yield f"kube_kubelet_identity cannot change to {spec.settings.kubelet_identity} without a reset."
    elif spec.control_plane:
        yield from _live_changes(node, documents)
    else:
        yield from patch_directory.problems(node, documents)


def _live_changes(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    stored, spec = node.enrolment["record"] or {}, node.spec
    if (stored["address"], stored["port"]) != (spec.ips[0], spec.settings.api_port):
        yield (
            f"This control plane serves on {stored['address']} port {stored['port']}, and cannot move to "
            f"{spec.ips[0]} port {spec.settings.api_port}: its certificates and etcd's peers hold the address."
        )
    if ("kube-proxy" in stored["parts"]) != ("kube-proxy" in documents.parts):
        yield "kube_proxy_mode cannot change to or from none in a live cluster: Services would stop working."
    if ("etcd" in stored["parts"]) != ("etcd" in documents.parts):
        yield "kube_etcd_external cannot be set or unset in a live cluster: etcd's data would have to move."
        return
    yield from fixed_settings(node, documents)


def fixed_settings(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    live = node.known.configuration
    for path, (default, reason) in _FIXED.items() if live else ():
        before, after = lookup(live, *path) or default, lookup(documents.cluster, *path) or default
        if before != after:
            yield f"{'.'.join(path)} cannot change from {before} to {after} in a live cluster: {reason}."


def newcomer_problems(node: Resolved, documents: KubeadmDocuments, api_host_in_play: bool) -> Iterator[str]:
    spec, settings, cluster, enrolment = node.spec, node.spec.settings, node.cluster, node.enrolment
    if not (spec.control_plane or spec.worker):
        yield f"This host is in neither {CONTROL_PLANES} nor {WORKERS}."
    yield from kubelet_health.problems(node, documents)
    if not spec.control_plane:
        yield from patch_directory.problems(node, documents)
    if spec.first and not (cluster.init_host and spec.control_plane):
        yield "This host began a `kubeadm init` that could now make a second cluster. Reset it, and then join it."
    if settings.join_ca_hash and node.known.ca_hashes and not set(settings.join_ca_hash) & set(node.known.ca_hashes):
        yield f"kube_join_ca_hash: {settings.join_ca_hash[0]} is not the cluster's {node.known.ca_hashes[0]}."
    if cluster.is_down or not (cluster.has_admin or enrolment.get("token_works") or spec.issued):
        yield enrolment.get("error") or _missing_for_token(node) or str(cluster.obstacle)
    elif spec.control_plane and not cluster.init_host:
        if not cluster.api_host or not cluster.parts:
            yield "A control plane can only join beside a healthy one that this collection set up and can reach."
        elif cluster.parts != documents.parts and not api_host_in_play:
            yield f"The cluster's settings have changed since {cluster.api_host} was last run. Run it too."

    namesake = cluster.live.get("nodes", {}).get(spec.name) or enrolment.get("node")
    owner = namesake["machine_id"] if namesake else None
    if owner and owner != node.host["machine_id"]:
        yield (
            f"The name {spec.name} belongs to the Node of machine {owner}, and this is machine "
            f"{node.host['machine_id']}. Set kube_node_name, or if it is gone, reset this host."
        )


def _missing_for_token(node: Resolved) -> str | None:
    settings = node.spec.settings
    given = {
        "kube_api_endpoint": settings.api_endpoint or settings.api_vip,
        "kube_join_token": settings.join_token,
        "kube_join_ca_hash": settings.join_ca_hash or settings.join_unsafe_skip_ca_verification,
    }
    missing = [name for name, value in given.items() if not value]
    is_meant = settings.join_token or settings.join_ca_hash
    return f"A join by token also needs {' and '.join(missing)}." if is_meant and missing else None
