"""Applies changed cluster settings to a live control plane, and takes them back if it does not recover.

Nothing here asks the API server before the manifests are written, so this also repairs one that is down.
"""

from __future__ import annotations

import functools
import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..errors import KubeError
from ..kubeadm import (
    addons,
    applied,
    command,
    inputs,
    last_good,
    manifests,
    quorum,
    replacement,
    ring,
    serving_names,
    static_pods,
)
from ..kubeadm.command import Document
from ..kubeadm.inputs import Inputs
from ..kubeadm.manifests import COMPONENTS
from ..kubeadm.patch_files import Patches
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
    # By component, the files that it must read anew.
    inputs: Mapping[str, Sequence[str]]

    @property
    def restarted(self) -> list[str]:
        return [part for part in COMPONENTS if part in self.manifests or part in self.inputs]

    @property
    def parts(self) -> list[str]:
        return [*self.certificates, *self.restarted]


@dataclass(frozen=True)
class ControlPlaneConfig:
    # A digest for each part of the settings, and the parts that the plan found to differ.
    parts: dict[str, str]
    planned: list[str]
    version: str
    patches: Patches
    inputs: Inputs
    is_encrypted: bool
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
            if part != inputs.FILES:
                changes.do(f"apply the settings of {part}", None)
            elif record := State().get(ENROLMENT):
                changed = _changed_inputs(config.inputs, record)
                for component, files in changed.items():
                    changes.do(f"restart {component} on {', '.join(files)}", None)
                _converge_others(config.inputs, changed, changes)

    def converge(self, config: ControlPlaneConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            # Only in check mode can it be missing, on a node that the run adopts as it is.
            if record := state.get(ENROLMENT):
                _converge(config, record, state, changes)


def _converge(config: ControlPlaneConfig, record: Record, state: State, changes: Changes) -> None:
    """When all is as recorded, this does nothing."""
    documents, wanted, patches = config.documents, config.parts, config.patches.digests()
    settings = [part for part in wanted if record["parts"].get(part) != wanted[part]]
    # Of a manifest with no record, only the plan knows that it differs.
    unverified = set(config.planned) & set(COMPONENTS) - set(record.get("manifests", ()))
    outdated = applied.outdated(record, manifests.digests(), patches)
    parts = [part for part in wanted if part in (*settings, *outdated, *unverified)]
    changed = _changed_inputs(config.inputs, record)
    _converge_others(config.inputs, changed, changes)
    if not (parts or changed):
        if inputs.FILES in config.planned:
            changes.put(config.stored)
        return
    command.validate(config.to_validate)
    components = [part for part in COMPONENTS if part in parts]
    certificates = [part for part in _CERTIFICATES if part in parts]
    change = _Change(certificates, _differing(components, record, config, changes), changed)
    if change.restarted:
        quorum.require_spare(record["name"])
    manifests.keep_edits(change.manifests, record.get("manifests", {}), changes)
    placed = [file for file in config.inputs.files if any(file.path in files for files in changed.values())]
    for file in placed:
        inputs.show(file, changes)
    if components or change.parts:
        changes.do(
            f"renew {', '.join(change.parts)}" if change.parts else f"verify {', '.join(components)}",
            lambda: _apply(change, components, config, state),
            *(path for part in (*certificates, *change.manifests) for path in _files(part)),
            *(file.path for file in placed),
            restarts=change.restarted,
        )
    if settings or "coredns" in parts:
        changes.do(
            "upload the settings to the cluster",
            lambda: addons.publish(parts, wanted, documents, record["name"], config.timeout),
        )
    changes.put(config.stored)
    if not changes.check_mode:
        # Last, so that an interrupted run applies again.
        applied.note(state, patches={"coredns": patches["coredns"]})
        state.set(ENROLMENT, {**state.get(ENROLMENT), "parts": wanted})


def _changed_inputs(given: Inputs, record: Record) -> dict[str, list[str]]:
    """After an interruption, nothing tells which text of a file the component has read."""
    found = {
        part: files if record["parts"].get(part) == applied.PENDING else given.changed(part, record)
        for part, files in given.read_by.items()
    }
    return {part: files for part, files in found.items() if files}


def _converge_others(given: Inputs, changed: Mapping[str, Sequence[str]], changes: Changes) -> None:
    """Do what needs no restart: a file that no component reads, a mode, and copies of what is in force."""
    for file in given.files:
        if file.differs() and not any(file.path in files for files in changed.values()):
            changes.do(f"place {file.path}", functools.partial(inputs.put, file), file.path)
    steady = {part: given.wanted(part) for part in given.read_by if part not in changed}
    if inputs.lacks_copies(steady):
        changes.do(f"keep a copy of the files that {', '.join(steady)} runs with", lambda: inputs.keep(steady))


def _differing(
    components: Sequence[str], record: Record, config: ControlPlaneConfig, changes: Changes
) -> dict[str, str]:
    if record["version"] != config.version:
        if changes.check_mode:
            # The kubeadm that would write them is not here yet.
            return dict.fromkeys(components, "")
        raise KubeError(f"This control plane is at {record['version']}. Its upgrade to {config.version} comes first.")
    rendered, live = manifests.render(config.documents, components, config.patches.files), manifests.live()
    return {part: rendered[part] for part in components if rendered[part] != live.get(part)}


def _files(part: str) -> list[str]:
    if part in _CERTIFICATES:
        return [f"{paths.PKI_DIR}/{name}.{end}" for name in _CERTIFICATES[part][1].values() for end in ("crt", "key")]
    return [manifests.path(part)]


def _component(part: str) -> str:
    return _CERTIFICATES[part][0] if part in _CERTIFICATES else part


def _apply(change: _Change, components: Sequence[str], config: ControlPlaneConfig, state: State) -> None:
    record, kept = state.get(ENROLMENT), last_good.load()
    working = [part for part in change.parts if static_pods.is_healthy(_component(part), record)]
    for part in working:
        # After an interruption, what was kept is good. What is in place was never verified, and may not run yet.
        if part not in kept or record["parts"].get(part) != applied.PENDING:
            own = last_good.snapshot(record["parts"].get(part, ""), _files(part))
            kept[part] = last_good.Kept(own.settings, [*config.inputs.last_good(part, record), *own.files])
    last_good.save(kept)
    parts = list(dict.fromkeys([*change.certificates, *components, *change.inputs]))
    applied.note(state, parts=dict.fromkeys(parts, applied.PENDING))
    read = {part: config.inputs.wanted(part) for part in change.restarted}
    try:
        if config.is_encrypted:
            ring.begin_plain()
        for part in change.certificates:
            _renew_certificate(part, config.documents)
        files = {part: list(read.get(part, ())) for part in map(_component, parts)}
        for part, text in change.manifests.items():
            files[part].append(File(manifests.path(part), text, 0o600))
        # A component that is down may be what the others wait for.
        first = [part for part in change.restarted if part not in working]
        _install(files, first, change.inputs, record, config.timeout)
    except KubeError as error:
        raise KubeError(f"{error}\n{_take_back(parts, change, record, state, config.timeout)}") from None
    live, patches = manifests.digests(), config.patches.digests()
    config.patches.place()
    inputs.keep(read)
    applied.note(state, manifests={p: live[p] for p in components}, patches={p: patches[p] for p in components})
    last_good.save({part: found for part, found in kept.items() if part not in parts})


def _renew_certificate(part: str, documents: Sequence[Document]) -> None:
    """kubeadm keeps a certificate that exists. The component goes on serving the old one until there is a new one."""
    for path in filter(os.path.exists, _files(part)):
        os.unlink(path)
    for phase in _CERTIFICATES[part][1]:
        command.kubeadm(["init", "phase", "certs", phase], serving_names.with_former(documents))


def _install(
    files: Mapping[str, Sequence[File]],
    at_once: Sequence[str],
    restarted: Collection[str],
    record: Record,
    timeout: float,
) -> None:
    """Write each component's files, and wait for it before the next. Those of `at_once` are all written first.

    Those of `restarted` start anew even if their manifest stays.
    """
    name = record["name"]

    def write(part: str) -> Callable[[], None]:
        pods, written = static_pods.running(part, name), [file.path for file in files[part] if _put(file)]
        is_replaced = manifests.path(part) in written
        if part in restarted and not is_replaced:
            return functools.partial(static_pods.await_restart, part, record, timeout, static_pods.end(part, name))
        return functools.partial(static_pods.await_healthy, part, record, timeout, pods if is_replaced else set())

    with replacement.hurried(record):
        waits = {part: write(part) for part in at_once}
        for part in (part for part in COMPONENTS if part in files):
            (waits[part] if part in waits else write(part))()


def _put(file: File) -> bool:
    if file.path not in [path for part in (*COMPONENTS, *_CERTIFICATES) for path in _files(part)]:
        return inputs.put(file)
    differs = read_text(file.path) != file.content
    Changes(check_mode=False).put(file)
    return differs


def _take_back(parts: Sequence[str], change: _Change, record: Record, state: State, timeout: float) -> str:
    """Restore what worked before, and say how that went. The other parts stay pending, for the next run."""
    kept = last_good.load()
    good = {part: kept.pop(part) for part in parts if part in kept}
    if not good:
        return "It was not working before either, so there is nothing to restore. Correct the cause, and run again."
    files: dict[str, list[File]] = {}
    for part, found in good.items():
        files.setdefault(_component(part), []).extend(found.files)
    try:
        _install(files, list(files), change.inputs, record, timeout)
    except KubeError as error:
        return f"The earlier settings were restored, but {error}"
    untouched = {part: record["parts"].get(part, "") for part in parts if part not in change.parts}
    applied.note(state, parts={**untouched, **{part: found.settings for part, found in good.items()}})
    last_good.save(kept)
    down = [part for part in manifests.live() if not static_pods.is_healthy(part, record)]
    if down:
        return f"The earlier settings were restored, but {', '.join(down)} is not healthy."
    aside = f" The files that were tried are in {paths.REPLACED_DIR}." if change.inputs else ""
    return f"The earlier settings were restored, and this control plane is healthy.{aside}"
