"""What the audit tells of a control plane's backups, its renewals and its etcd."""

from __future__ import annotations

import time
from collections.abc import Iterator

from .. import paths
from ..errors import KubeError
from ..kubeadm import etcd, fence, manifests
from ..model.change import Finding, Health
from ..system import outcome, systemd
from ..system.files import read_text

_MIB = 1 << 20
_DEFAULT_QUOTA, _NEARLY_FULL = 2 << 30, 0.8


def examine(schedule: str | None, since: float) -> Health:
    """`since` is when the schedule was set."""
    backup, renewal = outcome.load(outcome.BACKUP), outcome.load(outcome.RENEWAL)
    health = Health(list(_of_backups(backup, schedule, since)), {"last_backup": _moment(backup.succeeded)})
    if renewal.error:
        health.findings.append(Finding("certificate", f"the last renewal failed: {renewal.error}"))
    if fence.is_fenced():
        health.findings.append(Finding("etcd", "its member was taken out of the cluster; bootstrap joins it again"))
    elif etcd.is_stacked():
        try:
            _of_etcd(health)
        except KubeError as error:
            health.findings.append(Finding("etcd", str(error)))
    return health


def _moment(seconds: float | None) -> str | None:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(seconds)) if seconds else None


def _of_backups(last: outcome.Outcome, schedule: str | None, since: float) -> Iterator[Finding]:
    if last.error:
        yield Finding("backup", f"the last backup failed: {last.error}")
    # One may be under way, or wait for its random delay.
    times = systemd.elapses(schedule, max(last.succeeded or 0, since)) if schedule else []
    if len(times) > 1 and times[1] < time.time():
        newest = f"the newest backup is from {_moment(last.succeeded)}" if last.succeeded else "there is no backup"
        yield Finding("backup", f"{newest}, and one was due at {_moment(times[0])}")


def _of_etcd(health: Health) -> None:
    local, given = etcd.local(), manifests.flag(read_text(paths.ETCD_MANIFEST) or "", "quota-backend-bytes") or ""
    size, quota = local.status().size, (int(given) if given.isdigit() else 0) or _DEFAULT_QUOTA
    health.figures.update(etcd_size=size, etcd_quota=quota)
    texts = [f"etcd has {size // _MIB} MiB of its quota of {quota // _MIB}"] if size > quota * _NEARLY_FULL else []
    texts += [f"{member} is a learner of etcd, and does not vote" for member in local.members() if member.is_learner]
    health.findings.extend(Finding("etcd", text) for text in texts)
    health.findings.extend(
        Finding("etcd", f"etcd has a {kind} alarm") for kind in sorted({k for _, k in local.alarms()})
    )
