"""Background processes that outlive their starter.

A process is recorded as a copy of its /proc/PID/stat. That holds its start time as well as its id,
so a process that was later given the same id is never mistaken for it.
"""

import contextlib
import os
import select
import signal
import subprocess
from pathlib import Path

from labkit.shell import LabError

PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

# Held so that a long-lived caller, such as pytest, reaps the ones that end.
_children = []


def start(command, record, log):
    _children[:] = [child for child in _children if child.poll() is None]
    with open(log, "a") as output:
        child = subprocess.Popen(
            [str(word) for word in command],
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            cwd="/",
            env={"PATH": PATH},
            umask=0o022,
            start_new_session=True,
        )
    _children.append(child)
    record.write_text(Path(f"/proc/{child.pid}/stat").read_text())


def pid(record):
    """Return the id of the recorded process if it still runs, else None."""
    try:
        number, _, started = _parse(record.read_text())
        _, state, started_now = _parse(Path(f"/proc/{number}/stat").read_text())
    except (FileNotFoundError, ProcessLookupError, ValueError):
        return None
    return number if started == started_now and state != "Z" else None


def signal_and_wait(record, number, timeout):
    """Send a signal to the recorded process. Return whether it is gone within `timeout` seconds."""
    if (target := pid(record)) is None:
        return True
    with contextlib.suppress(ProcessLookupError):
        handle = os.pidfd_open(target)
        try:
            signal.pidfd_send_signal(handle, number)
            return bool(select.select([handle], [], [], timeout)[0])
        finally:
            os.close(handle)
    return True


def end(record):
    if not signal_and_wait(record, signal.SIGKILL, timeout=60):
        raise LabError(f"The process recorded in {record} is still there 60 s after SIGKILL.")
    record.unlink(missing_ok=True)


def _parse(stat):
    fields = stat[stat.rindex(")") + 1 :].split()
    return int(stat.split()[0]), fields[0], fields[19]
