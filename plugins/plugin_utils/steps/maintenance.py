"""The steps of the playbook `maintain`, and of the role `turn`."""

from __future__ import annotations

import dataclasses
import time
from collections.abc import Mapping

from ...module_utils.errors import some_of
from ...module_utils.kubeadm.enrolment import ISSUED
from ...module_utils.maintenance import progress, turn, updates
from ...module_utils.model.observed import Place
from .. import owner, slots
from ..action import Action
from ..plan import maintenance, rollout
from ..plan.drift import Drift, Maintenance
from ..plan.summary import NodePlan
from ..render import host
from ..report.journal import FOREIGN_TASK
from ..store import Slot
from ..task import Result
from . import approval

_ROUND = Slot[maintenance.Round]("round")


def problems(action: Action, nodes: Mapping[str, NodePlan]) -> list[str]:
    _ROUND.add(maintenance.round_of(nodes, action.cluster, time.time()))
    present = set(action.batch)
    absent = [name for name in slots.HOSTS.get() if name not in present]
    hosts = set(map(str, action.variables["ansible_play_hosts_all"]))
    return list(maintenance.run_problems(nodes, absent, action.cluster, action.settings, hosts))


def _source(action: Action) -> updates.Source | None:
    settings, proxy = action.settings, host.proxy_environment(action.node.spec)
    if not settings.maintenance_packages:
        return None
    return updates.Source(settings.os_family, proxy, settings.package_lock_timeout, settings.package_timeout)


def inspect(action: Action) -> Drift:
    settings, plan = action.settings, action.plan
    if not maintenance.concerns(action.host, settings):
        return Drift(needs_trial=False)
    if found := list(maintenance.node_problems(action.node, plan)):
        return Drift(errors={maintenance.TASKS: found[0]}, guarded=[maintenance.TASKS], needs_trial=False)
    is_round = not (settings.maintenance_out or settings.maintenance_back)
    asked = turn.Questions(
        _source(action) if is_round else None, is_round and plan.control_plane and not plan.is_broken
    )
    needs = action.call(turn.inspect, asked, "the package repositories (kube_package_timeout)")
    return maintenance.judge(action.node, plan, needs, _ROUND.get())


def check(action: Action, nodes: Mapping[str, NodePlan], drifts: Mapping[str, Drift]) -> None:
    maintenance.require_quorum(nodes, drifts, action.cluster)
    if "_kube_own_batches" in action.variables:
        rollout.require_one_batch({name: node for name, node in nodes.items() if drifts[name].has_turn})
    for kind, words in (
        ("out", "is out of service"),
        ("finish", "has had its turn in the round that this run resumes"),
    ):
        idle = [
            name
            for name, each in drifts.items()
            if each.maintenance and each.maintenance.kind == kind and not each.has_turn
        ]
        if idle:
            action.changes.warn(f"{some_of(idle)} {words}, and is left as it is.")


def begin(action: Action, nodes: Mapping[str, NodePlan], drifts: Mapping[str, Drift]) -> None:
    if notes := maintenance.notes(nodes, drifts, action.cluster):
        action.as_administrator(progress.note, progress.Notes(action.admin_kubeconfig, notes))


def _work(action: Action) -> Maintenance:
    work = slots.DRIFT.get(action.host).maintenance
    assert work
    return work


def service(action: Action) -> None:
    needs, settings = _work(action).needs, action.settings
    # A node that is not drained had no upgrades when the run was planned.
    source = _source(action) if slots.DRIFT.get(action.host).drain else None
    if source or needs.defragment:
        is_binding = approval.binds(action)
        asked = turn.Servicing(
            action.plan.name, source, needs.packages, is_binding, needs.defragment, settings.control_plane_timeout
        )
        action.call(
            turn.service, asked, "its packages to be upgraded (kube_package_timeout), or etcd to be defragmented"
        )


def prepare_reboot(action: Action) -> Result:
    work, settings, reboots = _work(action), action.settings, False
    if work.may_reboot and work.progress:
        reason = work.reboot or (maintenance.UNSURE if action.check_mode else None)
        reboots = action.call(
            turn.prepare_reboot, turn.Rebooting(owner.this_run(), action.plan.name, reason, work.progress)
        )
        FOREIGN_TASK.add("Reboot the host", action.host)
    in_memory = action.node.spec.issued and settings.kubelet_credentials_tmpfs
    has_booted = reboots or work.kind == "finish"
    return {
        "reboots": reboots,
        "timeout": settings.reboot_timeout,
        "reissues": (has_booted and in_memory) or (work.kind != "out" and action.plan.step == ISSUED),
    }


def await_control_plane(action: Action) -> None:
    if not action.check_mode:
        spec, settings = action.node.spec, action.settings
        place: Place = {"name": spec.name, "address": spec.ips[0], "port": settings.api_port}
        asked = turn.ControlPlane(place, settings.control_plane_timeout)
        action.call(turn.await_control_plane, asked, "its control plane to be healthy (kube_control_plane_timeout)")


def leave(action: Action) -> None:
    action.as_administrator(progress.leave, progress.Absence(action.admin_kubeconfig, action.plan.name))


def finish(action: Action) -> None:
    if own := _work(action).progress:
        done = {action.plan.name: dataclasses.replace(own, state="done", boot=None)}
        action.as_administrator(progress.note, progress.Notes(action.admin_kubeconfig, done))
