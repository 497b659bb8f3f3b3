"""Converges containerd's files and service, and checks what the running one uses."""

from __future__ import annotations

import dataclasses
import functools
import os
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..clients import cri
from ..containerd import config_files, facts, in_use, record, verdict
from ..errors import KubeError
from ..model.observed import ContainerdQuestions
from ..poller import NotYet
from ..system import service, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER, read_text, write_text
from ..system.state import State, digest, exclusive
from .resource import PlanIsStale, Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired


@dataclass(frozen=True)
class ContainerdConfig:
    # config.toml comes first.
    files: list[File]
    registry_files: list[File]
    # What stands for config.toml in the service's digest.
    meaning: str
    # The digests of the files that this was planned from, and what to ask for a new plan if they have changed.
    seen: dict[str, str]
    questions: ContainerdQuestions
    record: record.Record
    # By path, the keys of others' edits that the inventory overrides.
    replaced_edits: dict[str, list[str]]
    version: int
    # The keys that the inventory sets, and those of them whose value is empty.
    asked: list[list[str]]
    asked_empty: list[list[str]]
    imports: list[str]
    chooses_runc: bool
    systemd_cgroup: bool
    timeout: int
    drain: str | None


class Containerd(Resource[ContainerdConfig]):
    name = role = service = "containerd"
    awaited = "containerd to answer with its new settings (kube_service_timeout)"
    files = (paths.CONTAINERD_CONFIG,)
    outlives_reset = True

    def desired(self, node: Desired) -> ContainerdConfig | None:
        return None if node.keeps_own_files else node.containerd()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return {*self.files, *changed} - {paths.CONTAINERD_ORIGINAL}

    def reads(self, path: str) -> bool:
        return "containerd" in path or "/runc" in path

    def converge(self, config: ContainerdConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            if {path: digest(read_text(path)) for path in config.seen} != config.seen:
                raise PlanIsStale(facts.gather(config.questions))
            _converge(config, state, changes)

    def predict(self, config: ContainerdConfig, changes: Changes) -> None:
        _converge(config, State(), changes)


def _converge(config: ContainerdConfig, state: State, changes: Changes) -> None:
    main, registry_files = config.files[0], config.registry_files
    imported = {path: text for found in config_files.imported(config.imports).values() for path, text in found.items()}
    wanted = service.Service(
        name="containerd",
        files=config.files,
        binary=paths.CONTAINERD,
        inputs=imported,
        meanings={main.path: config.meaning},
        timeout=config.timeout,
        check=lambda unit: _check(unit, config.systemd_cgroup, config.chooses_runc, imported),
    )
    if config.drain:
        changes.need_drain(config.drain)
    is_new = changes.has_changed(paths.CONTAINERD)
    # In check mode the binary that would judge the file may not be installed yet.
    if os.path.exists(paths.CONTAINERD) and (not changes.check_mode if is_new else main.differs()):
        asked = {tuple(path): path in config.asked_empty for path in config.asked}
        verdict.require_understood(main.content or "", config.version, asked)
    if not os.path.exists(paths.CONTAINERD_ORIGINAL):
        changes.put(File(paths.CONTAINERD_ORIGINAL, read_text(main.path) or "", 0o600, shared=True))
    for path, keys in config.replaced_edits.items():
        _keep_copy(path, f"its edits of {', '.join(keys)}", changes)
    for path in _of_others([*config.files, *registry_files], config.seen, state):
        _keep_copy(path, "it", changes)
    if not changes.check_mode:
        _note_replacing(config.record, [file.path for file in (main, *registry_files) if file.differs()], state)
    try:
        _converge_registries(registry_files, state, changes)
        service.converge(wanted, state, changes, _wrong_runc(config.chooses_runc))
    finally:
        if not changes.check_mode and not any(file.differs() for file in (main, *registry_files)):
            record.save(state, config.record)


def _note_replacing(remembered: record.Record, changing: Sequence[str], state: State) -> None:
    """Wherever the run is interrupted, the next one knows both the old and the new text as ours."""
    last = record.load(state)
    earlier = {**last.registries, **last.replacing} if last else {}
    earlier[paths.CONTAINERD_CONFIG] = read_text(paths.CONTAINERD_CONFIG) or ""
    replacing = {path: earlier[path] for path in changing if path in earlier}
    record.save(state, dataclasses.replace(remembered, replacing=replacing))


def _of_others(files: Sequence[File], merged: Container[str], state: State) -> Iterator[str]:
    """Yield the files that are replaced whole and that no run wrote, such as a unit or a registry's CA."""
    listed = state.get(record.REGISTRY_ENTRY) or []
    for file in (file for file in files if file.path not in merged and file.path not in listed):
        text = read_text(file.path)
        if text and text != file.content and not text.startswith(HEADER):
            yield file.path


def _keep_copy(path: str, replaced: str, changes: Changes) -> None:
    """The copy is not among the changed paths, so an undo leaves it."""
    text = read_text(path) or ""
    copy = f"{paths.REPLACED_DIR}/{digest(text)[:12]}{path.replace('/', '-')}"
    description = f"keep {path} as {copy}, and replace {replaced}"
    changes.do(description, functools.partial(write_text, copy, text, 0o600, 0o700))


def _wrong_runc(chooses_runc: bool) -> str | None:
    try:
        other = None if chooses_runc else in_use.other_runc(systemd.show("containerd").pid, cri.live_config())
    except NotYet:
        return None
    return other and f"it starts containers with {other} in place of {in_use.RUNC}"


def _converge_registries(files: Sequence[File], state: State, changes: Changes) -> None:
    """containerd reads these at each pull. Only files that an earlier run wrote are ever removed."""
    wanted = [file.path for file in files]
    dropped = [path for path in state.get(record.REGISTRY_ENTRY) or [] if path not in wanted]
    if not changes.check_mode:
        state.set(record.REGISTRY_ENTRY, wanted + dropped or None)
    for file in [*files, *(File(path, None, shared=True) for path in dropped)]:
        changes.put(file)
    if not changes.check_mode:
        state.set(record.REGISTRY_ENTRY, wanted or None)
        # An empty directory would hide the _default one.
        for directory in {os.path.dirname(path) for path in dropped}:
            if os.path.isdir(directory) and not os.listdir(directory):
                os.rmdir(directory)


def _check(unit: systemd.Unit, systemd_cgroup: bool, chooses_runc: bool, imported: Mapping[str, str]) -> None:
    if systemd.command_line(unit.pid)[:1] != [paths.CONTAINERD]:
        raise KubeError(f"containerd does not run {paths.CONTAINERD}. See {', '.join(unit.drop_ins)}.")
    disabling = [path for path, text in imported.items() if "disabled_plugins" in text]
    try:
        config = cri.live_config()
    except NotYet as error:
        if disabling:
            raise NotYet(f"{error}; disabled_plugins is set in the imported {', '.join(disabling)}") from None
        raise
    if cri.uses_systemd_cgroup(config) != systemd_cgroup:
        culprits = [path for path, text in imported.items() if ".cri" in text] or [paths.CONTAINERD_CONFIG]
        raise KubeError(
            f"The running containerd does not have SystemdCgroup = {str(systemd_cgroup).lower()} for its default "
            f"runtime, which the kubelet's cgroup driver needs. It is overridden in {', '.join(culprits)}. "
            "Before containerd 2.0, an imported file replaces all settings of a plugin that it mentions; "
            "move its settings to kube_containerd_patches."
        )
    if not chooses_runc and (other := in_use.other_runc(unit.pid, config)):
        places = [*unit.drop_ins, *(path for path, text in imported.items() if "BinaryName" in text)]
        raise KubeError(
            f"The running containerd starts containers with {other} in place of {in_use.RUNC}, the runc of "
            f"kube_runc_version. Take PATH or BinaryName out of {', '.join(places) or 'its unit'}, or choose that "
            "program as BinaryName in kube_containerd_patches."
        )
