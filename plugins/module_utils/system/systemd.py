"""Asks and instructs systemd."""

from __future__ import annotations

import re
import time
from dataclasses import dataclass
from datetime import datetime, timezone

from ..errors import KubeError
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


def awaiting_mounts(directory: str | None) -> str:
    """Return the lines by which a unit starts only once the disk of a directory is mounted."""
    return f"\n[Unit]\nRequiresMountsFor={directory}\n" if directory else ""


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


def enable(name: str, reload: bool = True) -> None:
    """Enable a unit. With `reload`, systemd also reads all unit files again, which takes it a while."""
    systemctl("enable", *([] if reload else ["--no-reload"]), "--", name)


def explain(name: str) -> str:
    """Return a unit's state and the log lines that tell why, for an error message."""
    return f"{name} is {show(name).state}. From its log:\n{last_words(journal(name), name) or '(none)'}"


def journal(name: str, since: float | None = None) -> str:
    """Return the end of a unit's log, or what it has said since a time in seconds since the epoch."""
    extent = ["--lines=400"] if since is None else ["--lines=5000", f"--since=@{int(since)}"]
    return attempt(["journalctl", "--no-pager", "--quiet", "--all", "--output=cat", *extent, f"--unit={name}"]).stdout


def last_words(log: str, name: str) -> str:
    """A service that keeps crashing is usually starting again, so take what it said before it last ended."""
    before_exit = log.rpartition(f"{name}.service: Main process exited")[0]
    own = [
        line
        for line in (before_exit or log).splitlines()
        if "process" not in line or not line.startswith(f"{name}.service:")
    ]
    return tail("\n".join(own))


def elapses(schedule: str, after: float) -> list[float]:
    """Return the next two times of a systemd calendar."""
    done = attempt(["systemd-analyze", "calendar", "--iterations=2", f"--base-time=@{int(after)}", "--", schedule])
    if done.returncode:
        raise KubeError(f"{schedule!r} is not a systemd calendar, such as daily or *-*-* 00/6:00.")
    # On a host in another zone, each time has a second line.
    found = re.findall(r"(?m)^ *(?:Next elapse|Iter\S* #2|\(in UTC\)): \w+ (\S+ \S+) UTC$", done.stdout)
    return sorted({datetime.fromisoformat(text).replace(tzinfo=timezone.utc).timestamp() for text in found})


def command_line(pid: int) -> list[str]:
    try:
        with open(f"/proc/{pid}/cmdline", "rb") as stream:
            return stream.read().decode(errors="replace").split("\0")[:-1]
    except OSError:
        return []
