"""Runs kubeadm's part of one node's upgrade."""

from __future__ import annotations

import contextlib
import re
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..clients.client import Client
from ..errors import KubeError
from ..host.running import KUBEADM_FILES
from ..kubeadm import applied, command, diagnosis, health_job, last_good, manifests, renewal, replacement, static_pods
from ..kubeadm.enrolment import ISSUED, JOIN
from ..kubeadm.patch_files import Patches
from ..model.observed import Record
from ..system.changes import Changes, File
from ..system.state import ENROLMENT, State, exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired


@dataclass(frozen=True)
class UpgradeConfig:
    version: str
    # It comes from the versions that run. The record cannot tell, since the undo puts it back.
    is_due: bool
    # In check mode, a node that the run adopts has no record yet.
    record: Record
    certificates: list[str]
    patches: Patches
    ignore_preflight_errors: list[str]
    # One that the nodes have before the upgrade.
    pause_image: str
    files: list[File]
    timeout: int


class Upgrade(Resource[UpgradeConfig]):
    name, role = "kubeadm upgrade", "kubelet"
    awaited = "kubeadm to upgrade this node or renew its certificates (kube_control_plane_timeout)"

    def desired(self, node: Desired) -> UpgradeConfig | None:
        return node.upgrade()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        if not node.plan.upgrade:
            return []
        # kubeadm moves the runtime's socket from the Node to instance-config.yaml, and cannot go on without either.
        return [*(path for path in KUBEADM_FILES if "instance-config" not in path), paths.KUBEADM_CONFIG]

    def converge(self, config: UpgradeConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            _converge(config, state, changes)


def _converge(config: UpgradeConfig, state: State, changes: Changes) -> None:
    record: Record = state.get(ENROLMENT) or config.record
    components = [] if record["action"] in (JOIN, ISSUED) else list(manifests.live())
    ends = renewal.ends(config.certificates)
    if not config.is_due:
        if ends:
            description = "renew the control plane's certificates"
            changes.do(description, lambda: renewal.renew(ends, record, config.timeout), restarts=renewal.RESTARTED)
        return
    patches = config.patches.digests()
    manifests.keep_edits(components, record.get("manifests", {}), changes)
    changes.do(f"upgrade to {config.version}", lambda: _upgrade(record, components, config), restarts=components)
    for file in config.files:
        changes.put(file)
    if not changes.check_mode:
        # Files of the version before are nothing to go back to.
        last_good.save({})
        # kubeadm leaves the certificates of a component whose manifest stays the same.
        if renewal.unmoved(ends):
            renewal.renew(ends, record, config.timeout)
        applied.note(state, patches=patches, manifests=manifests.digests() if components else {})
        state.set(ENROLMENT, {**state.get(ENROLMENT), "version": config.version})


def _upgrade(record: Record, components: Sequence[str], config: UpgradeConfig) -> None:
    if record["action"] == ISSUED:
        return
    version, timeout, arguments = config.version, config.timeout, ["upgrade", "node"]
    ignored = config.ignore_preflight_errors
    # kubeadm stores the new version after the manifests, so an interrupted first control plane applies again.
    if record["action"] != JOIN and not _is_stored(version, timeout):
        arguments = ["upgrade", "apply", f"v{version}", "--yes"]
        client = Client.from_kubeconfig(paths.ADMIN_KUBECONFIG)
        ignored = health_job.in_place_of_kubeadms(client, config.pause_image, ignored, timeout)
    if config.patches.directory:
        config.patches.place()
        arguments.append(f"--patches={config.patches.directory}")
    if ignored:
        arguments.append(f"--ignore-preflight-errors={','.join(ignored)}")
    began, pods = time.time(), {part: static_pods.running(part, record["name"]) for part in components}
    try:
        with replacement.hurried(record) if components else contextlib.nullcontext():
            command.kubeadm(arguments, [], timeout * (len(manifests.COMPONENTS) + 2))
    except command.KubeadmFailed as error:
        raise KubeError(diagnosis.explain_upgrade(error, record["name"], pods, began)) from None


def _is_stored(version: str, timeout: float) -> bool:
    return bool(re.search(rf"(?m)^kubernetesVersion: v{re.escape(version)}$", applied.in_cluster(timeout)))
