"""Applies changed cluster settings to a live control plane, and takes them back if it does not recover.

Nothing here asks the API server before the manifests are written, so this also repairs one that is down.
"""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system.changes import Changes, File
from ..system.files import read_text
from ..system.state import ENROLMENT, State, exclusive
from ..transport import unpack, unpack_files
from . import addons, applied, command, last_good, manifests, patch_files, quorum, static_pods
from .command import Document
from .manifests import COMPONENTS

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


def converge(params: dict[str, Any], changes: Changes) -> None:
    """`parts` has a digest for each part of the settings. When all is as recorded, this does nothing."""
    documents, wanted = unpack(params["documents"]), params["parts"]
    with exclusive(changes.check_mode) as state:
        record = state.get(ENROLMENT)
        if not record:
            # Only in check mode, on a node that the run adopts as it is.
            return
        patches = patch_files.digests_in(params["patch_directory"])
        settings = [part for part in wanted if record["parts"].get(part) != wanted[part]]
        # Of a manifest with no record, only the plan knows that it differs.
        unverified = set(params["planned"]) & set(COMPONENTS) - set(record.get("manifests", ()))
        outdated = applied.outdated(record, manifests.digests(), patches)
        parts = [part for part in wanted if part in (*settings, *outdated, *unverified)]
        if not parts:
            return
        command.validate(unpack(params["stream"]))
        components = [part for part in COMPONENTS if part in parts]
        certificates = [part for part in _CERTIFICATES if part in parts]
        change = _Change(certificates, _differing(components, record, params, changes), documents, params["timeout"])
        if change.manifests:
            quorum.require_spare(record["name"])
        manifests.keep_edits(change.manifests, record.get("manifests", {}), changes)
        changes.paths.extend(path for part in change.parts for path in _files(part))
        changes.restarts.extend(change.manifests)
        if components or certificates:
            verb = f"renew {', '.join(change.parts)}" if change.parts else f"verify {', '.join(components)}"
            changes.do(verb, lambda: _apply(change, components, patches, state))
        if settings or "coredns" in parts:
            changes.do(
                "upload the settings to the cluster", lambda: addons.publish(parts, wanted, documents, change.timeout)
            )
        for file in unpack_files(params["files"]):
            changes.put(file)
        if not changes.check_mode:
            # Last, so that a run that is cut before this applies again.
            applied.note(state, patches={"coredns": patches["coredns"]})
            state.set(ENROLMENT, {**state.get(ENROLMENT), "parts": wanted})


def _differing(
    components: Sequence[str], record: Mapping[str, Any], params: Mapping[str, Any], changes: Changes
) -> dict[str, str]:
    if record["version"] != params["version"]:
        if changes.check_mode:
            # The kubeadm that would write them is not here yet.
            return dict.fromkeys(components, "")
        raise KubeError(
            f"This control plane is at {record['version']}. Its upgrade to {params['version']} comes first."
        )
    rendered, live = manifests.render(unpack(params["documents"]), components), manifests.live()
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
        # After a cut, what was kept is good. What is in place was never verified, and may not have started yet.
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
        command.kubeadm(["init", "phase", "certs", phase], documents)


def _install(
    files: Mapping[str, Sequence[File]], at_once: Sequence[str], record: Mapping[str, Any], timeout: float
) -> None:
    """Write each component's files, and wait for it before the next. Those of `at_once` are all written first."""

    def write(part: str) -> set[str]:
        pods = static_pods.running(part, record["name"])
        written = [file.path for file in files[part] if _put(file)]
        return pods if manifests.path(part) in written else set()

    replaced = {part: write(part) for part in at_once}
    for part in (part for part in COMPONENTS if part in files):
        static_pods.await_healthy(part, record, timeout, replaced[part] if part in replaced else write(part))


def _put(file: File) -> bool:
    differs = read_text(file.path) != file.content
    Changes(check_mode=False).put(file)
    return differs


def _take_back(parts: Sequence[str], change: _Change, record: Mapping[str, Any], state: State) -> str:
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
