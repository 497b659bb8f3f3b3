"""Runs kubeadm's part of one node's upgrade, and renews a control plane's certificates."""

from __future__ import annotations

import re
from typing import Any

from .. import paths
from ..api.client import Client
from ..cluster import describe
from ..containerd import cri
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..system.state import ENROLMENT, exclusive
from . import applied, command, static_pods
from .enrolment import ISSUED, JOIN


def converge(params: dict[str, Any], changes: Changes) -> None:
    version, timeout = params["version"], params["timeout"]
    with exclusive(changes.check_mode) as state:
        record = state.get(ENROLMENT)
        is_control_plane = record["action"] not in (JOIN, ISSUED)
        if record["version"] != version:
            changes.restarts.extend(static_pods.COMPONENTS * is_control_plane)
            changes.do(f"upgrade {record['name']} to {version}", lambda: _upgrade(record, version, timeout))
            applied.note_on_host(params["files"], state, changes, version=version)
        elif params["renew_certificates"]:
            changes.restarts.extend(static_pods.COMPONENTS)
            changes.do("renew the control plane's certificates", lambda: _renew(record, timeout))


def _upgrade(record: dict[str, Any], version: str, timeout: float) -> None:
    if record["action"] == ISSUED:
        return
    arguments = ["upgrade", "node"]
    if record["action"] != JOIN:
        client = Client.from_kubeconfig(paths.ADMIN_KUBECONFIG)
        stored = describe.patiently(lambda: applied.in_cluster(client), timeout)
        # kubeadm stores the new version last, so after a cut the first control plane applies again.
        if not re.search(rf"(?m)^kubernetesVersion: v{re.escape(version)}$", stored):
            arguments = ["upgrade", "apply", f"v{version}", "--yes"]
    command.kubeadm(arguments, [], timeout * (len(static_pods.COMPONENTS) + 2))


def _renew(record: dict[str, Any], timeout: float) -> None:
    """The controller manager and the scheduler read their kubeconfigs only at start."""
    command.kubeadm(["certs", "renew", "all"], [])
    for part in static_pods.COMPONENTS:
        pods = static_pods.running(part, record["name"])
        if not pods:
            continue
        before = cri.restarts(pods)
        cri.stop_containers(pods)

        def started_again(pods: set[str] = pods, before: int = before) -> None:
            if cri.restarts(pods) <= before:
                raise NotYet("the kubelet has not started it")

        poll(started_again, f"{part} to restart", Deadline(timeout))
        static_pods.await_healthy(part, record, timeout, not_pods=set())
