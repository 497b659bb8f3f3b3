"""Plans one node: runs every check and renderer that its roles will need, before anything changes."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...module_utils import paths, versions
from ...module_utils.findings import Findings
from .. import owner
from ..render.kubeadm_documents import KubeadmDocuments
from . import (
    adoption,
    cilium,
    containerd,
    control_plane,
    encryption,
    host_checks,
    identity,
    kubelet,
    membership,
    pod_network,
    protections,
    releases,
    restoring,
    shared,
    upgrading,
)
from .resolve import Resolved
from .run import Run
from .version import UNNAMED


def check(node: Resolved, documents: KubeadmDocuments, run: Run, findings: Findings) -> None:
    for problems in _checks(node, documents, run):
        with findings.about():
            for problem in problems:
                findings.problem(problem)
    spec, settings = node.spec, node.spec.settings
    for variable, table, version in (
        ("kube_version", versions.KUBERNETES, spec.version),
        ("kube_containerd_version", versions.CONTAINERD, settings.containerd_version),
    ):
        if warning := versions.newer_than_table(table, version):
            findings.warn(f"{variable}: {warning}")
    if "host" in run.roles and (warning := host_checks.unknown_distribution(node)):
        findings.warn(warning)
    if "kubeadm" in run.roles and not node.is_member and "error" in node.enrolment and node.cluster.live:
        findings.warn(f"A new join token is used in place of the given one. {node.enrolment['error']}")
    if "cni" in run.roles and settings.cni == "external" and node.host["has_our_conflist"]:
        findings.warn(f"kube_cni is external, and {paths.CNI_CONFLIST} was left in place. Remove it once drained.")
    if "containerd" in run.roles:
        with findings.about():
            # This fails on a fault in the kubelet's settings, which is not to be told as containerd's.
            containerd.uses_systemd_cgroup(documents)
            containerd.check(node, documents, findings)


def _checks(node: Resolved, documents: KubeadmDocuments, run: Run) -> Iterator[Iterable[str]]:
    spec, roles = node.spec, set(run.roles)
    yield from host_checks.checks(node, documents, roles)
    if roles & {"binaries", "containerd", "kubelet", "kubeadm"}:
        # A cluster that is out of reach would tell it, and is the cause to name.
        is_hidden = node.cluster.obstacle and "kubeadm" in roles and not spec.issued
        if node.sources["version"] == UNNAMED and not is_hidden:
            yield [releases.unnamed()]
        yield releases.problems(spec, node.installed_version, releases.present(node.enrolment))
        yield kubelet.problems(node, documents)
        adopts = adoption.is_foreign(node) and adoption.is_wanted(node) and run.flow
        yield adoption.problems(node, documents) if adopts else membership.foreign_state(node)
        yield upgrading.problems(node) if run.flow == "upgrade" else membership.versions_fit(node)
        if run.flow == "rotate":
            yield upgrading.rotation_problems(node)
        if not run.flow:
            yield _unguarded(node)
    yield shared.problems(node, documents, run)
    if node.is_member and roles - {"host"}:
        yield membership.member_problems(node, documents)
        yield _expired(node, run)
    if node.cluster.restored:
        yield membership.fixed_settings(node, documents)
        yield restoring.encryption_problems(node.known.configuration, documents.cluster)
    if "kubeadm" in roles:
        if not node.is_member:
            yield membership.newcomer_problems(node, documents, node.cluster.api_host in run.hosts)
        if spec.issued:
            yield identity.problems(node)
        if spec.control_plane:
            yield control_plane.problems(node, documents, run)
            yield encryption.host_problems(node, documents)
            yield protections.problems(documents, node.known, node.host["static_pods"])
    if "cni" in roles and run.flow != "audit":
        yield pod_network.problems(node)
    if spec.settings.cni == "cilium":
        yield cilium.problems_of(spec)


def _unguarded(node: Resolved) -> Iterator[str]:
    """A role on its own neither waits for the lock nor disarms the timer, which would undo its work."""
    guard = node.enrolment["guard"]
    if guard and not guard["restored"]:
        state = "was interrupted" if owner.is_dead(guard["owner"]) else "is under way"
        yield f"A change by the run {guard['owner']} {state} on this node. Let the bootstrap playbook finish it."


def _expired(node: Resolved, run: Run) -> Iterator[str]:
    if "expired" in node.enrolment and not node.spec.issued and not (run.flow and node.cluster.api_host):
        yield (
            f"The kubelet's certificate expired on {node.enrolment['expired']}. The playbooks bootstrap and join "
            "replace it, if they reach a control plane by SSH. Or reset this host, and join it again."
        )
