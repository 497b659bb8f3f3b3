"""The work of a turn of maintenance on its node."""

from __future__ import annotations

import dataclasses
from dataclasses import dataclass, field

from .. import paths
from ..clients.client import Client
from ..errors import KubeError
from ..kubeadm import manifests, quorum, static_pods
from ..model.change import Key
from ..model.observed import Place
from ..rollout import guard
from ..system import machine
from ..system.changes import Changes
from . import defragment, progress, staleness, updates
from .progress import Progress

# In a change's restarts.
HOST = "host"


@dataclass(frozen=True)
class Questions:
    packages: updates.Source | None
    has_working_etcd: bool


@dataclass(frozen=True)
class Needs:
    boot: str
    reboot: str | None = None
    packages: list[Key] = field(default_factory=list)
    defragment: bool = False
    # Why the packages or etcd could not be asked.
    error: str | None = None


def inspect(asked: Questions, changes: Changes) -> Needs:
    found = Needs(machine.boot_id(), staleness.reason())
    try:
        pending = updates.pending(asked.packages) if asked.packages else []
        return dataclasses.replace(found, packages=pending, defragment=asked.has_working_etcd and defragment.is_due())
    except KubeError as error:
        return dataclasses.replace(found, error=changes.redact(str(error)))


@dataclass(frozen=True)
class Servicing:
    node_name: str
    source: updates.Source | None
    planned: list[Key]
    # Whether no other packages may be installed.
    is_binding: bool
    defragment: bool
    timeout: int


def service(asked: Servicing, changes: Changes) -> None:
    if asked.source:
        updates.install(asked.source, asked.planned, asked.is_binding, changes)
    if asked.defragment:
        defragment.run(asked.node_name, asked.timeout, changes)


@dataclass(frozen=True)
class Rebooting:
    owner: str
    node_name: str
    # If there is none yet, the packages or the operator's tasks may have given one.
    reason: str | None
    progress: Progress


def prepare_reboot(asked: Rebooting, changes: Changes) -> bool:
    """Return whether the host is to reboot now."""

    def prepare() -> None:
        # The packages may have taken long.
        quorum.require_spare(asked.node_name)
        guard.expect_boot(asked.owner)
        noted = dataclasses.replace(asked.progress, state="rebooting", boot=machine.boot_id())
        progress.write(Client.from_kubeconfig(paths.KUBELET_KUBECONFIG), asked.node_name, noted)

    if reason := asked.reason or staleness.reason():
        changes.do(f"reboot: {reason}", prepare, restarts=[HOST])
    return bool(reason)


@dataclass(frozen=True)
class ControlPlane:
    place: Place
    timeout: int


def await_control_plane(asked: ControlPlane, changes: Changes) -> None:
    for part in manifests.live():
        static_pods.await_healthy(part, asked.place, asked.timeout, not_pods=set())
