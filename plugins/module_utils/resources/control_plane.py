"""Applies changed cluster settings to a live control plane, and takes them back if it does not recover.

Nothing here asks the API server before the manifests are written, so this also repairs one that is down.
"""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..errors import KubeError
from ..kubeadm import (
    addons,
    applied,
    command,
    last_good,
    manifests,
    patch_files,
    quorum,
    replacement,
    serving_names,
    static_pods,
)
from ..kubeadm.command import Document
from ..kubeadm.manifests import COMPONENTS
from ..model.observed import Record
from ..system.changes import Changes, File
from ..system.files import read_text
from ..system.state import ENROLMENT, State, exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan

# For each certificate whose names are a setting: the component that serves it, and kubeadm's phase and files for it.
_CERTIFICATES = {
    "certificate": ("kube-apiserver", {"apiserver": "apiserver"}),
    "etcd-certificates": ("etcd", {"etcd-server": "etcd/server", "etcd-peer": "etcd/peer"}),
}


@dataclass(frozen=True)
class _Change:
    """What this host's files become. `manifests` has only those that differ."""

    certificates: Sequence[str]
    manifests: Mapping[str, str]
    documents: Sequence[Document]
    timeout: float

    @property
    def parts(self) -> list[str]:
        return [*self.certificates, *self.manifests]


@dataclass(frozen=True)
class ControlPlaneConfig:
    # A digest for each part of the settings, and the parts that the plan found to differ.
    parts: dict[str, str]
    planned: list[str]
    version: str
    patch_directory: str | None
    documents: Sequence[Document]
    # All of the node's documents, with credentials that open nothing.
    to_validate: Sequence[Document]
    stored: File
    timeout: int


class ControlPlane(Resource[ControlPlaneConfig]):
    name, role = "control plane", "kubeadm"
    awaited = "the control plane's pods to restart and be healthy (kube_control_plane_timeout)"
    finding = "file"
    has_own_task = True

    def desired(self, node: Desired) -> ControlPlaneConfig | None:
        return node.control_plane() if node.plan.reconfigure else None

    def is_in_turn(self, plan: NodePlan) -> bool:
        """One that works changes after the rollout, with the undo of this file."""
        return plan.is_broken

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return []

    def predict(self, config: ControlPlaneConfig, changes: Changes) -> None:
        """kubeadm and etcd are not asked yet, as the turns before may upgrade the one and repair the other."""
        changes.put(config.stored)
        for part in config.planned:
            changes.do(f"apply the settings of {part}", None)

    def converge(self, config: ControlPlaneConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            # Only in check mode can it be missing, on a node that the run adopts as it is.
            if record := state.get(ENROLMENT):
                _converge(config, record, state, changes)


def _converge(config: ControlPlaneConfig, record: Record, state: State, changes: Changes) -> None:
    """When all is as recorded, this does nothing."""
    documents, wanted = config.documents, config.parts
    patches = patch_files.digests_in(config.patch_directory)
    settings = [part for part in wanted if record["parts"].get(part) != wanted[part]]
    # Of a manifest with no record, only the plan knows that it differs.
    unverified = set(config.planned) & set(COMPONENTS) - set(record.get("manifests", ()))
    outdated = applied.outdated(record, manifests.digests(), patches)
    parts = [part for part in wanted if part in (*settings, *outdated, *unverified)]
    if not parts:
        return
    command.validate(config.to_validate)
    components = [part for part in COMPONENTS if part in parts]
    certificates = [part for part in _CERTIFICATES if part in parts]
    change = _Change(certificates, _differing(components, record, config, changes), documents, config.timeout)
    if change.manifests:
        quorum.require_spare(record["name"])
    manifests.keep_edits(change.manifests, record.get("manifests", {}), changes)
    if components or certificates:
        changes.do(
            f"renew {', '.join(change.parts)}" if change.parts else f"verify {', '.join(components)}",
            lambda: _apply(change, components, patches, state),
            *(path for part in change.parts for path in _files(part)),
            restarts=list(change.manifests),
        )
    if settings or "coredns" in parts:
        changes.do(
            "upload the settings to the cluster", lambda: addons.publish(parts, wanted, documents, change.timeout)
        )
    changes.put(config.stored)
    if not changes.check_mode:
        # Last, so that an interrupted run applies again.
        applied.note(state, patches={"coredns": patches["coredns"]})
        state.set(ENROLMENT, {**state.get(ENROLMENT), "parts": wanted})


def _differing(
    components: Sequence[str], record: Record, config: ControlPlaneConfig, changes: Changes
) -> dict[str, str]:
    if record["version"] != config.version:
        if changes.check_mode:
            # The kubeadm that would write them is not here yet.
            return dict.fromkeys(components, "")
        raise KubeError(f"This control plane is at {record['version']}. Its upgrade to {config.version} comes first.")
    rendered, live = manifests.render(config.documents, components), manifests.live()
    return {part: rendered[part] for part in components if rendered[part] != live.get(part)}


def _files(part: str) -> list[str]:
    if part in _CERTIFICATES:
        return [f"{paths.PKI_DIR}/{name}.{end}" for name in _CERTIFICATES[part][1].values() for end in ("crt", "key")]
    return [manifests.path(part)]


def _component(part: str) -> str:
    return _CERTIFICATES[part][0] if part in _CERTIFICATES else part


def _apply(change: _Change, components: Sequence[str], patches: Mapping[str, str], state: State) -> None:
    record, kept = state.get(ENROLMENT), last_good.load()
    working = [part for part in change.parts if static_pods.is_healthy(_component(part), record)]
    for part in working:
        # After an interruption, what was kept is good. What is in place was never verified, and may not run yet.
        if part not in kept or record["parts"].get(part) != applied.PENDING:
            kept[part] = last_good.snapshot(record["parts"].get(part, ""), _files(part))
    last_good.save(kept)
    parts = [*change.certificates, *components]
    applied.note(state, parts=dict.fromkeys(parts, applied.PENDING))
    try:
        for part in change.certificates:
            _renew_certificate(part, change.documents)
        files = {part: [File(manifests.path(part), text, 0o600)] for part, text in change.manifests.items()}
        # A component that is down may be what the others wait for.
        first = [part for part in files if part not in working]
        _install({part: files.get(part, []) for part in map(_component, parts)}, first, record, change.timeout)
    except KubeError as error:
        raise KubeError(f"{error}\n{_take_back(parts, change, record, state)}") from None
    live = manifests.digests()
    applied.note(state, manifests={p: live[p] for p in components}, patches={p: patches[p] for p in components})
    last_good.save({part: found for part, found in kept.items() if part not in parts})


def _renew_certificate(part: str, documents: Sequence[Document]) -> None:
    """kubeadm keeps a certificate that exists. The component goes on serving the old one until there is a new one."""
    for path in filter(os.path.exists, _files(part)):
        os.unlink(path)
    for phase in _CERTIFICATES[part][1]:
        command.kubeadm(["init", "phase", "certs", phase], serving_names.with_former(documents))


def _install(files: Mapping[str, Sequence[File]], at_once: Sequence[str], record: Record, timeout: float) -> None:
    """Write each component's files, and wait for it before the next. Those of `at_once` are all written first."""

    def write(part: str) -> set[str]:
        pods = static_pods.running(part, record["name"])
        written = [file.path for file in files[part] if _put(file)]
        return pods if manifests.path(part) in written else set()

    with replacement.hurried(record):
        replaced = {part: write(part) for part in at_once}
        for part in (part for part in COMPONENTS if part in files):
            static_pods.await_healthy(part, record, timeout, replaced[part] if part in replaced else write(part))


def _put(file: File) -> bool:
    differs = read_text(file.path) != file.content
    Changes(check_mode=False).put(file)
    return differs


def _take_back(parts: Sequence[str], change: _Change, record: Record, state: State) -> str:
    """Restore what worked before, and say how that went. The other parts stay pending, for the next run."""
    kept = last_good.load()
    good = {part: kept.pop(part) for part in parts if part in kept}
    if not good:
        return "It was not working before either, so there is nothing to restore. Correct the cause, and run again."
    files: dict[str, list[File]] = {}
    for part, found in good.items():
        files.setdefault(_component(part), []).extend(found.files)
    try:
        _install(files, list(files), record, change.timeout)
    except KubeError as error:
        return f"The earlier settings were restored, but {error}"
    untouched = {part: record["parts"].get(part, "") for part in parts if part not in change.parts}
    applied.note(state, parts={**untouched, **{part: found.settings for part, found in good.items()}})
    last_good.save(kept)
    down = [part for part in manifests.live() if not static_pods.is_healthy(part, record)]
    if down:
        return f"The earlier settings were restored, but {', '.join(down)} is not healthy."
    return "The earlier settings were restored, and this control plane is healthy."
