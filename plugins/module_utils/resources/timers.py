"""A control plane's timers: one takes backups, and the other renews certificates and fences a removed etcd member."""

from __future__ import annotations

import functools
import os
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..model.change import Health
from ..system import program, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER
from ..system.state import exclusive
from ..upkeep import health, jobs
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan

PROGRAM = f"{paths.CONFIG_DIR}/upkeep.pyz"
_TITLES = {
    jobs.BACKUP: "Back up this Kubernetes control plane",
    jobs.UPKEEP: "Renew this Kubernetes control plane's certificates when they are due",
}


@dataclass(frozen=True)
class TimersConfig:
    schedule: str | None
    settings: jobs.Settings


class Timers(Resource[TimersConfig]):
    name, role = "timers", "kubeadm"
    awaited = "systemd to start its timers"
    files = tuple(f"{paths.UNIT_DIR}/baremetal-kube-{job}.{kind}" for job in _TITLES for kind in ("service", "timer"))

    def desired(self, node: Desired) -> TimersConfig | None:
        settings = node.spec.settings
        own = jobs.Settings(node.backup_policy(), settings.certificate_renew_days, settings.control_plane_timeout)
        schedule = None if settings.backup_schedule == "never" else settings.backup_schedule
        return TimersConfig(schedule, own) if node.spec.control_plane else None

    def is_in_turn(self, plan: NodePlan) -> bool:
        return False

    def converge(self, config: TimersConfig, changes: Changes) -> None:
        # The control planes should not all read their databases at once.
        backups = f"OnCalendar={config.schedule}\nPersistent=true\nRandomizedDelaySec=120\n"
        triggers = {
            jobs.BACKUP: backups if config.schedule else None,
            jobs.UPKEEP: "OnActiveSec=20\nOnUnitInactiveSec=60\nAccuracySec=1\n",
        }
        with exclusive(changes.check_mode):
            # No diff shows the settings, which have the passphrase.
            program.put(jobs.SETTINGS, config.settings.dump(), changes)
            program.put(PROGRAM, program.archive(jobs.main), changes)
            for job, trigger in triggers.items():
                _converge_timer(job, trigger, changes)

    def examine(self, config: TimersConfig) -> Health:
        timer = f"{paths.UNIT_DIR}/{_timer(jobs.BACKUP)}"
        if not os.path.exists(timer):
            return health.examine(None, 0)
        return health.examine(config.schedule, os.path.getmtime(timer))

    def stop(self, changes: Changes) -> None:
        for job in _TITLES:
            _stop(job, changes)

    def remove(self, changes: Changes) -> None:
        super().remove(changes)
        outcomes = [f"{paths.UPKEEP_DIR}/{name}" for name in ("backup.json", "renewal.json", "renewing")]
        for path in (PROGRAM, jobs.SETTINGS, *outcomes):
            program.put(path, None, changes)


def _timer(job: str) -> str:
    return f"baremetal-kube-{job}.timer"


def _stop(job: str, changes: Changes) -> None:
    unit = systemd.show(_timer(job))
    if unit.enabled or unit.active:
        changes.do(f"stop {unit.name}", functools.partial(systemd.systemctl, "disable", "--now", unit.name))


def _converge_timer(job: str, trigger: str | None, changes: Changes) -> None:
    head, name = f"{HEADER}[Unit]\nDescription={_TITLES[job]}\n", _timer(job)
    # A job that has nothing to do leaves no line in the journal.
    service = (
        f"{head}After=kubelet.service\n\n[Service]\nType=oneshot\n{program.exec_start(PROGRAM)} {job}\n"
        "Nice=10\nIOSchedulingPriority=7\nSyslogLevel=notice\nLogLevelMax=notice\n"
    )
    timer = trigger and f"{head}\n[Timer]\n{trigger}\n[Install]\nWantedBy=timers.target\n"
    if not timer:
        _stop(job, changes)
    files = (File(f"{paths.UNIT_DIR}/baremetal-kube-{job}.service", service), File(f"{paths.UNIT_DIR}/{name}", timer))
    is_new = not any(os.path.exists(file.path) for file in files)
    rewritten = [file for file in files if changes.put(file)]
    unit = systemd.show(name)

    def start() -> None:
        # systemd reads a unit that it does not know when it is asked for.
        systemd.enable(name, reload=not is_new)
        systemd.systemctl("restart", name)

    if timer and (rewritten or not (unit.enabled and unit.active)):
        changes.do(f"start {name}", start, is_consequence=bool(rewritten))
