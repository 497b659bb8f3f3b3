"""Makes one member of an etcd that has lost its quorum a cluster of its own."""

from __future__ import annotations

import contextlib
import os
import shutil
import socket
import time
from dataclasses import dataclass
from urllib.parse import urlsplit

from .. import paths
from ..backup import room
from ..clients import cri
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import applied, containers, enrolment, etcd, fence, manifests, pki, quorum, static_pods
from ..model.observed import Enrolment, Record
from ..system import systemd
from ..system.changes import Changes
from ..system.files import make_directory, read_text
from ..system.machine import require_machine
from ..system.state import ENROLMENT, RECOVERING, State, exclusive
from . import absent, aside, wal


@dataclass(frozen=True)
class Standing:
    enrolment: Enrolment
    # None if the host has no member that could go on.
    log: wal.Log | None
    # The number of members of the quorum that it is part of, or 0.
    quorum: int
    # Whether a recovery has begun here.
    is_chosen: bool
    has_expired: bool
    # Those of the asked addresses at which an etcd listens.
    listening: list[str]


def _log_directory() -> str:
    return manifests.flag(read_text(paths.ETCD_MANIFEST) or "", "wal-dir") or f"{etcd.data_directory()}/member/wal"


def look(addresses: list[str], changes: Changes) -> Standing:
    size = 0
    with contextlib.suppress(KubeError):
        if etcd.is_stacked() and quorum.reaches_quorum(etcd.local()):
            size = len(etcd.local().members())
    peers = manifests.flag(read_text(paths.ETCD_MANIFEST) or "", "initial-advertise-peer-urls") or ""
    port = urlsplit(peers.split(",")[0]).port or 2380
    return Standing(
        enrolment=enrolment.of_host(State()),
        log=wal.read(_log_directory()) if etcd.is_stacked() else None,
        quorum=size,
        is_chosen=bool(State().get(RECOVERING)),
        has_expired=bool(pki.expired()),
        listening=[address for address in addresses if _listens(address, port)],
    )


def _listens(address: str, port: int) -> bool:
    with contextlib.suppress(OSError), socket.create_connection((address, port), timeout=1):
        return True
    return False


@dataclass(frozen=True)
class Order:
    machine_id: str
    timeout: int


def _record(asked: Order, state: State) -> Record:
    require_machine(asked.machine_id)
    record: Record = state.get(ENROLMENT)
    return record


def stand_down(asked: Order, changes: Changes) -> None:
    """For a member that runs, and is not the one to go on. Its data stays."""
    with exclusive(changes.check_mode) as state:
        record = _record(asked, state)
        fence.put_up(changes)
        if not changes.check_mode:
            with contextlib.suppress(KubeError):
                static_pods.remove(["etcd"], record["name"])


def go_on(asked: Order, changes: Changes) -> None:
    with exclusive(changes.check_mode) as state:
        record, member = _record(asked, state), f"{etcd.data_directory()}/member"
        size = sum(os.path.getsize(f"{place}/{name}") for place, _, names in os.walk(member) for name in names)
        room.require(paths.REPLACED_DIR, size, 0)
        description = f"keep a copy of etcd's data in {paths.REPLACED_DIR}, and make {record['name']} its only member"
        changes.do(
            description, lambda: _go_on(record, state, asked.timeout), restarts=["kubelet", *manifests.COMPONENTS]
        )


def _go_on(record: Record, state: State, timeout: int) -> None:
    began, member = time.time(), containers.of_manifest(read_text(paths.ETCD_MANIFEST) or "")
    state.set(RECOVERING, True)
    systemd.systemctl("stop", "kubelet")
    try:
        cri.stop_containers(static_pods.running("etcd", record["name"]), grace=2)
        static_pods.remove(manifests.COMPONENTS, record["name"])
        containers.remove("etcd")
        _keep_copy()
        wal.commit_all(_log_directory())
        # No other member reaches it meanwhile, and the flag is in no manifest that a power cut could leave behind.
        with (
            containers.isolated([member]),
            containers.started("etcd", member.with_flags("--force-new-cluster")) as alone,
        ):
            alone.until(_require_alone, timeout)
            alone.finish(timeout, "TERM")
    finally:
        systemd.systemctl("start", "kubelet")
    for part in manifests.COMPONENTS[:2]:
        static_pods.await_healthy(part, record, timeout, not_pods=set())
    describe.with_retries(lambda: absent.take_over(applied.own_server(record), record["name"], began), timeout)
    for part in manifests.COMPONENTS[2:]:
        static_pods.await_healthy(part, record, timeout, not_pods=set())
    state.set(RECOVERING, None)


def _keep_copy() -> None:
    copy = aside.new_directory()
    make_directory(copy, 0o700)
    for directory in (f"{etcd.data_directory()}/member", _log_directory()):
        if not os.path.exists(copy + directory):
            shutil.copytree(directory, copy + directory)
    os.sync()


def _require_alone() -> None:
    local = etcd.local()
    if len(local.members()) != 1 or not quorum.reaches_quorum(local):
        raise KubeError("it does not lead a cluster of one")
