"""The kubelet: its flags, its files and its service."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import paths
from ..cluster import room
from ..kubelet import checkpoints, envfile, health, settling
from ..system import service
from ..system.changes import Changes, File
from ..system.state import exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired


class KubeletFlags(Resource[dict[str, Any]]):
    """Its configuration is the options of its module."""

    name, role, module = "kubelet flags", "kubelet", "kubelet_envfile"
    files = (paths.KUBELET_ENV_FILE,)

    def desired(self, node: Desired) -> dict[str, Any] | None:
        return None if node.keeps_own_files else envfile.DEFAULTS | node.plan.envfile

    def converge(self, config: dict[str, Any], changes: Changes) -> None:
        envfile.converge(config, changes)

    def remove(self, changes: Changes) -> None:
        """The file goes with the kubelet's directory."""


@dataclass(frozen=True)
class KubeletConfig:
    files: list[File]
    # These count only when a Node is first registered.
    registration_files: list[File]
    flags: list[str]
    # Otherwise kubeadm will start it.
    is_enrolled: bool
    restart_reason: str | None
    root_directory: str
    manager_policies: dict[str, str | None]
    # Whether the run drains the node where that is needed.
    can_drain: bool
    # Whether a health gate follows, and sees the kubelet through the rest of its first seconds.
    has_gate: bool
    room: room.Room | None
    timeout: int


class Kubelet(Resource[KubeletConfig]):
    name = role = service = "kubelet"
    awaited = "the kubelet to be healthy with its new settings (kube_service_timeout)"
    files = (paths.KUBELET_UNIT_DROP_IN, f"{paths.UNIT_DIR}/kubelet.service")

    def desired(self, node: Desired) -> KubeletConfig | None:
        return None if node.keeps_own_files or node.awaits_certificates else node.kubelet()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return [*(file.path for file in node.kubelet_files()), *changed]

    def reads(self, path: str) -> bool:
        return "kubelet" in path

    def converge(self, config: KubeletConfig, changes: Changes) -> None:
        if config.room:
            room.require(config.room)
        assume_drained = changes.check_mode and config.can_drain
        outdated = checkpoints.outdated(config.manager_policies, assume_drained, config.root_directory)

        def clear_checkpoints() -> None:
            for path in outdated:
                os.unlink(path)

        wanted = service.Service(
            name="kubelet",
            files=config.files,
            binary=paths.KUBELET,
            inputs=health.runtime_flags(config.flags),
            inputs_file=paths.KUBELET_ENV_FILE,
            timeout=config.timeout,
            settle=settling.FIRST_PART if config.has_gate else settling.WHOLE,
            check=lambda unit: health.check(unit, config.flags),
            before_start=clear_checkpoints,
        )
        with exclusive(changes.check_mode) as state:
            for file in config.registration_files:
                changes.put(file)
            if not config.is_enrolled:
                service.stage(wanted, state, changes)
                return
            if outdated:
                names = ", ".join(map(os.path.basename, outdated))
                changes.need_drain(f"the policy in {names} changes")
                changes.do(f"clear {names}", None, *outdated, is_consequence=True)
            service.converge(wanted, state, changes, config.restart_reason)
            if config.has_gate and self.name in changes.restarts and not changes.check_mode:
                settling.leave_the_rest()
