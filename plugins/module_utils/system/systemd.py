"""Asks and instructs systemd."""

from __future__ import annotations

import time
from dataclasses import dataclass

from .commands import attempt, run, tail

_PROPERTIES = "ActiveState,SubState,UnitFileState,MainPID,NRestarts,DropInPaths,ExecMainStartTimestampMonotonic"


@dataclass(frozen=True)
class Unit:
    """A unit as systemd sees it now. One that does not exist is inactive and not enabled."""

    name: str
    state: str
    active: bool
    enabled: bool
    pid: int
    crashes: int
    drop_ins: tuple[str, ...]
    # When its main process started, in seconds since the epoch.
    started: float


def show(name: str) -> Unit:
    lines = run(["systemctl", "show", f"--property={_PROPERTIES}", "--", name]).splitlines()
    values = dict(line.partition("=")[::2] for line in lines)
    return Unit(
        name=name,
        state=f"{values.get('ActiveState')} ({values.get('SubState')})",
        active=values.get("ActiveState") == "active",
        enabled=values.get("UnitFileState") == "enabled",
        pid=int(values.get("MainPID") or 0),
        crashes=int(values.get("NRestarts") or 0),
        drop_ins=tuple(values.get("DropInPaths", "").split()),
        started=time.time() - time.monotonic() + int(values.get("ExecMainStartTimestampMonotonic") or 0) / 1e6,
    )


def systemctl(*arguments: str) -> None:
    run(["systemctl", *arguments], timeout=120)


def enable(name: str) -> None:
    """Enable a unit, which also makes systemd read the unit files again."""
    systemctl("enable", "--", name)


def explain(name: str) -> str:
    """Return a unit's state and its last log lines, for an error message."""
    log = attempt(["journalctl", "--no-pager", "--quiet", "--output=cat", "--lines=12", f"--unit={name}"])
    return f"{name} is {show(name).state}. Its last log lines:\n{tail(log.stdout) or '(none)'}"


def command_line(pid: int) -> list[str]:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as stream:
            return stream.read().decode(errors="replace").split("\0")[:-1]
    except OSError:
        return []
