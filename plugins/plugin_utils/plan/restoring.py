"""Decides whether a backup may be restored onto these control planes, and which of them begins."""

from __future__ import annotations

import dataclasses
import posixpath
from collections.abc import Iterator, Mapping, Sequence
from ipaddress import ip_address

from ...module_utils import paths
from ...module_utils.backup.archive import Contents
from ...module_utils.clients import kubeconfig
from ...module_utils.errors import KubeError, some_of
from ...module_utils.findings import Findings
from ...module_utils.kubeadm import fence, last_good, manifests, pki
from ...module_utils.model.observed import Enrolment, LiveCluster, Observed
from ...module_utils.versions import Version, parse_version
from ..documents.values import lookup
from ..render.kubeadm import Document, arguments_of
from ..settings.variables import Settings
from . import endpoint, machine, rebuilding
from .cluster import Cluster, known_to

_OF_ONE_HOST = (
    *(paths.KUBELET_KUBECONFIG, paths.BOOTSTRAP_KUBECONFIG, paths.KUBEADM_CONFIG, last_good.PATH, fence.MANIFEST),
    *map(manifests.path, manifests.COMPONENTS),
)
_SHARED_KEYS = tuple(f"{paths.PKI_DIR}/{name}.key" for name in ("ca", "front-proxy-ca"))
_ENCRYPTION = "encryption-provider-config"


def shared_files(backup: Contents) -> Contents:
    """Leave out what kubeadm or a run writes for each host."""
    own = {*_OF_ONE_HOST, *pki.own_files(backup.files)}
    files = {
        path: content
        for path, content in backup.files.items()
        if path not in own and not (posixpath.dirname(path) == paths.KUBELET_DROP_IN_DIR and "-baremetal" in path)
    }
    return dataclasses.replace(backup, files=files)


def survey(
    backup: Contents,
    settings: Settings,
    claims: Sequence[machine.Claim],
    observed: Mapping[str, Observed],
    workers: Mapping[str, Enrolment],
    findings: Findings,
) -> Cluster:
    """`claims` has every control plane of the inventory, and `observed` those that are in the run."""
    if absent := [claim.host for claim in claims if claim.host not in observed]:
        findings.problem(
            f"A restore stops every control plane, and this run lacks {some_of(absent)}. Take a host that is gone out "
            "of the inventory, and never start it with its old disk."
        )
    heads = {host: found.enrolment for host, found in observed.items()}
    for claim in (claim for claim in claims if claim.host in heads):
        for problem in _doubts(claim, heads[claim.host]):
            findings.problem(claim.host, problem)
    _check_origin(backup, settings, {**workers, **heads}, findings)
    with_keys = [host for host, found in observed.items() if _has_keys(backup, found, settings)]
    if not with_keys:
        holder = "The backup lacks" if backup.manifest else "A bare snapshot has no PKI, and every control plane lacks"
        findings.problem("kube_restore_path", f"{holder} a CA's key, without which kubeadm can issue no certificate.")
    if bool(backup.size) == bool(settings.etcd_external):
        where = "stacked" if backup.size else "external"
        findings.problem(
            "kube_etcd_external", f"The backup is of a cluster whose etcd is {where}, and that cannot change."
        )
    findings.stop_if_any("This restore")
    restored = _cluster_of(backup, [heads[host] for host in with_keys])
    restored["version"] = str(_version(backup, settings, [*heads.values(), *workers.values()], findings))
    cluster = Cluster(restored=restored, ca_hashes=restored["ca_hashes"], init_host=with_keys[0])
    address = _own_address(cluster, heads[with_keys[0]], settings, findings)
    hosts = [
        host for host in with_keys if not address or address in (a["ip"] for a in observed[host].host["addresses"])
    ]
    if settings.restore_host:
        hosts = [host for host in hosts if host == settings.restore_host]
    if not hosts:
        which = f"{settings.restore_host} cannot" if settings.restore_host else "no control plane can"
        need = f"the address {address}, by which the workers reach the API" if address else "the keys of the CAs"
        findings.problem(f"{which} begin the restored cluster, which takes {need}.")
    findings.stop_if_any("This restore")
    return dataclasses.replace(cluster, init_host=hosts[0], api_host=hosts[0])


def _doubts(claim: machine.Claim, found: Enrolment) -> Iterator[str]:
    if problem := machine.mistaken(claim, found, {}):
        yield problem
    elif rebuilding.is_node(found) and not machine.is_proven(claim, found):
        name = machine.joined_as(found) or found["hostname"]
        yield f"Nothing shows that this machine is meant. It is {machine.whose(found)}. Set kube_node_name to {name}."
    elif found["record"] and not found["record"]["parts"]:
        yield "This host joined as a worker. Reset it first."


def _check_origin(backup: Contents, settings: Settings, hosts: Mapping[str, Enrolment], findings: Findings) -> None:
    if not backup.ca_hashes and "origin" not in settings.preflight_skip:
        findings.problem(
            "kube_restore_path: this snapshot does not show whose it is, as when ConfigMaps are encrypted. If it is "
            "this cluster's, set kube_preflight_skip: origin."
        )
    others = [host for host, found in hosts.items() if machine.of_other_cluster(found, backup.ca_hashes)]
    if settings.join_ca_hash and backup.ca_hashes and not set(settings.join_ca_hash) & set(backup.ca_hashes):
        others.append("kube_join_ca_hash")
    if others:
        findings.problem(
            f"kube_restore_path: {settings.restore_path} is of another cluster than {some_of(others)}: their "
            "CAs differ. Give this cluster's backup, or reset the hosts that are not of it."
        )


def _has_keys(backup: Contents, found: Observed, settings: Settings) -> bool:
    needed = {*_SHARED_KEYS, *(() if settings.etcd_external else (pki.ETCD_CA_KEY,))}
    return needed <= {*backup.files, *(() if backup.manifest else found.host["static_pods"]["keys"])}


def _cluster_of(backup: Contents, heads: Sequence[Enrolment]) -> LiveCluster:
    if not backup.manifest:
        live = next((found["cluster"] for found in heads if "cluster" in found), LiveCluster())
        text = live.get("configuration") or heads[0]["stored_configuration"]
        return {**live, "configuration": text, "ca_hashes": heads[0]["ca_hashes"]}
    found: LiveCluster = {"configuration": backup.manifest["configuration"], "ca_hashes": backup.ca_hashes}
    if paths.ADMIN_KUBECONFIG in backup.files:
        found["server"] = kubeconfig.parse(backup.content(paths.ADMIN_KUBECONFIG), paths.ADMIN_KUBECONFIG).server
    return found


def _version(backup: Contents, settings: Settings, hosts: Sequence[Enrolment], findings: Findings) -> Version:
    """An API server reads the data of its own minor version and of the one before, and no kubelet may be newer."""
    installed = [parse_version(text) for found in hosts if (text := found["installed"]["kubeadm"])]
    stored = [parse_version(backup.manifest["kubernetes"])] if backup.manifest else []
    wanted = settings.version or max([*stored, *installed], default=None)
    if not wanted:
        raise KubeError("kube_version is not set, and nothing tells which version the snapshot is for.")
    if stored and wanted.minor - stored[0].minor not in (0, 1):
        findings.problem(
            "kube_version", f"{wanted} cannot read a backup of {stored[0]}. Give that, or the next minor one."
        )
    if newer := [version for version in installed if version.series > wanted.series]:
        findings.problem("kube_version", f"{wanted} is older than the {max(newer)} of a node. Give that.")
    return wanted


def _own_address(cluster: Cluster, found: Enrolment, settings: Settings, findings: Findings) -> str | None:
    """Return the endpoint's address if no variable provides it, so that it was a control plane's own."""
    known = known_to(cluster, found, findings)
    in_use = endpoint.in_use(known, settings) or known.server
    if not in_use or in_use == endpoint.BALANCER or endpoint.wanted(settings):
        return None
    try:
        return str(ip_address(endpoint.host_of(in_use)))
    except ValueError:
        return None


def encryption_problems(stored: Document, wanted: Document) -> Iterator[str]:
    before, after = (arguments_of(lookup(each, "apiServer", "extraArgs")) for each in (stored, wanted))
    if _ENCRYPTION in before and _ENCRYPTION not in after:
        yield f"The backup's API server had --{_ENCRYPTION}, and no patch sets it now. It could not read the Secrets."
