"""Checks a control plane's settings against its host and its cluster."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator

from ...module_utils import paths
from ...module_utils.backup.store import Policy
from ...module_utils.errors import KubeError
from ...module_utils.kubeadm.inputs import FILES
from ...module_utils.kubeadm.manifests import COMPONENTS, path
from ...module_utils.model.change import Finding
from ...module_utils.model.observed import ControlPlaneQuestions
from ...module_utils.resources import balancer, vip
from ..documents import yaml_text
from ..documents.values import lookup
from ..render import control_plane_files, kubeadm_patches
from ..render.components import mappings
from ..render.kubeadm_documents import KubeadmDocuments
from ..settings.variables import BACKUP_SCHEDULE, Settings
from . import endpoint, flag_files, manifests, membership, patch_directory, subnets, upgrading
from .resolve import Resolved
from .run import Run


def questions(settings: Settings) -> ControlPlaneQuestions:
    """The patches cannot be applied before the host is known, so the probe looks at every path that they name."""
    given = [
        *settings.kubeadm_patches,
        *settings.kubeadm_json_patches,
        *settings.node_kubeadm_patches,
        *settings.node_kubeadm_json_patches,
    ]
    values = list(flag_files.walk([*kubeadm_patches.unapplied(given), dict(settings.etcd_external or {})]))
    texts = [value for value in values if isinstance(value, str)]
    texts += [*settings.control_plane_files, paths.AUDIT_POLICY, paths.ADMISSION_CONFIG, paths.AUTHENTICATION_CONFIG]
    directories = [
        table.get("value") if table.get("path") == "/patches/directory" else table.get("directory")
        for table in mappings(values)
    ]
    return {
        "paths": sorted(
            {found for text in texts if text.startswith("/") for found in (text, *flag_files.paths_in(text))}
        ),
        "patch_directories": sorted({name for name in directories if isinstance(name, str) and name.startswith("/")}),
        "own_patches": control_plane_files.patch_files(settings),
        "renew_days": settings.certificate_renew_days,
        "backup_schedule": None if settings.backup_schedule in (BACKUP_SCHEDULE, "never") else settings.backup_schedule,
    }


def backup_policy(settings: Settings) -> Policy:
    more = questions(settings)["patch_directories"]
    return Policy(settings.backup_directory, settings.backup_keep, more, settings.backup_passphrase)


def former_vip(node: Resolved) -> str:
    """Return keepalived's instance for the endpoint that the cluster is leaving, if that is another virtual IP."""
    former, own = node.former_endpoint, node.spec.settings.api_vip
    if not (former and own) or endpoint.host_of(former) == own:
        return ""
    return vip.instance_of(endpoint.host_of(former), node.host["static_pods"].get("keepalived", ""))


def problems(node: Resolved, documents: KubeadmDocuments, run: Run) -> Iterator[str]:
    spec = node.spec
    if not node.is_member:
        yield from subnets.size_problems(spec, documents.cluster, len(run.inventory))
    if spec.settings.proxy_mode == "nftables" and not spec.row.has_nftables_proxy:
        yield f"kube_proxy_mode: the kube-proxy of {spec.version} has no stable nftables mode. Use iptables."
    if error := node.host["static_pods"].get("schedule_error"):
        yield f"kube_backup_schedule: {error}"
    if spec.endpoint == endpoint.BALANCER and spec.settings.api_port == balancer.PORT:
        yield f"kube_api_port: {balancer.PORT} is the local balancer's port. Choose another."
    if (former := former_vip(node)) and f"virtual_router_id {vip.router_id(spec)}\n" in former:
        yield f"kube_api_vip_router_id: {vip.router_id(spec)} is the present virtual IP's. Give the new one another."
    changed = (
        [part for part in membership.changed_parts(node, documents) if part != FILES] if node.is_member else COMPONENTS
    )
    yield from patch_directory.problems(node, documents)
    yield from flag_files.problems(node, documents, changed)
    if node.is_member:
        is_upgraded = run.flow == "upgrade" and upgrading.is_due(node, run.flow)
        if changed and not (is_upgraded or upgrading.must_finish(node)) and (state := upgrading.unfinished(node)):
            yield f"The changed settings of {', '.join(changed)} would also change the version. {state}"
        if is_upgraded:
            yield from flag_files.unplaced(node, documents)
        if is_upgraded or "etcd" in changed:
            yield from upgrading.etcd_problems(node, lookup(documents.cluster, "etcd", "local", "imageTag"))
        yield from manifests.problems(node, documents, COMPONENTS if is_upgraded else changed)


def audit_findings(node: Resolved, documents: KubeadmDocuments) -> list[Finding]:
    """Return each way in which a live control plane is not as it should be."""
    if not (node.is_member and node.spec.control_plane):
        return []
    found = [Finding("skew", state)] if (state := upgrading.unfinished(node)) else []
    if not upgrading.must_finish(node):
        found += [Finding("file", text) for text in _of_files(node, documents)]
    return found + [Finding("process", text) for text in _of_processes(node)]


def _of_files(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    facts, edited = node.host["static_pods"], manifests.edited(node)
    compared = manifests.unverified(node, documents.patch_directory)
    for part in edited:
        yield f"{path(part)} is {'not as the last run left it' if part in facts['manifests'] else 'missing'}"
    for part, difference in compared.items():
        if difference.all:
            yield f"{path(part)} differs from what kubeadm would write in {manifests.titles(difference.all)}"
    for part in manifests.outdated(node, documents) if node.enrolment["record"] else ():
        if part not in (*edited, *compared):
            yield f"the patches for {part} are not the ones last applied"
    for copy, part in facts.get("copies", {}).items():
        yield f"{copy} also defines the pod {part}"
    if "render_error" in facts:
        yield f"the manifests could not be compared with what kubeadm would write: {facts['render_error']}"


def _of_processes(node: Resolved) -> Iterator[str]:
    processes = [argv for argv in node.host["static_pods"].get("processes", ()) if argv]
    for part, text in manifests.live(node).items():
        try:
            containers = mappings(lookup(yaml_text.load(text), "spec", "containers"))
        except KubeError as error:
            yield f"the kubelet cannot run {path(part)}: {error}"
            continue
        for container in containers:
            argv = [str(word) for key in ("command", "args") for word in container.get(key) or ()]
            # Of a program behind a wrapper, and of a variable, the manifest does not have the final form.
            if not argv or posixpath.basename(argv[0]) != part:
                continue
            flags = {word for word in argv[1:] if "$(" not in word}
            running = [found for found in processes if posixpath.basename(found[0]) == part]
            if not running:
                yield f"{part} is not running"
            elif not any(flags <= set(found) and len(found) == len(argv) for found in running):
                yield f"{part} runs with other flags than those of {path(part)}"
