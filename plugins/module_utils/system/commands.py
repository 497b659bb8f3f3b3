"""Runs programs: no shell, always a time limit."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
from collections.abc import Mapping, Sequence

from ..errors import KubeError

# sudo's secure_path lacks /usr/local/bin on EL, and a user's PATH lacks the sbin directories on Debian.
_SYSTEM_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"
# As klog, cobra, Go's runtime and flag package, containerd and etcd mark them.
_ERROR = re.compile(
    r"""^(?:[EF]\d{4} |Error: |panic: |flag provided but not defined|invalid \w* ?value ")"""
    r"""|\blevel(?:=|":")(?:error|fatal|panic)\b"""
)


def _path() -> str:
    return os.pathsep.join(filter(None, [os.environ.get("PATH"), _SYSTEM_PATH]))


def which(program: str) -> str | None:
    return shutil.which(program, path=_path())


def _environment(added: Mapping[str, str] | None = None) -> dict[str, str]:
    return {**os.environ, "PATH": _path(), "LC_ALL": "C", **(added or {})}


def start(argv: Sequence[str], log: str) -> subprocess.Popen[bytes]:
    """Start a program whose output goes to a file. The caller ends it."""
    with open(log, "wb") as output:
        return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=output, stderr=output, env=_environment())


def attempt(
    argv: Sequence[str], timeout: float = 30, stdin: str = "", env: Mapping[str, str] | None = None
) -> subprocess.CompletedProcess[str]:
    """Run a program. One that cannot start has status 127, one that overruns has 124."""
    try:
        return subprocess.run(
            argv,
            input=stdin,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=timeout,
            env=_environment(env),
            check=False,
        )
    except subprocess.TimeoutExpired as error:
        out, err = ((data or b"").decode(errors="replace") for data in (error.stdout, error.stderr))
        return subprocess.CompletedProcess(argv, 124, out, f"{err}\nstopped after {timeout:g} s")
    except OSError as error:
        return subprocess.CompletedProcess(argv, 127, "", f"cannot run {argv[0]}: {error.strerror}")


def run(argv: Sequence[str], timeout: float = 30, stdin: str = "", env: Mapping[str, str] | None = None) -> str:
    """Run a program that must succeed, and return its standard output."""
    done = attempt(argv, timeout, stdin, env)
    if done.returncode:
        raise KubeError(f"`{' '.join(argv)}` failed: {tail(done.stderr or done.stdout)}")
    return done.stdout


def tail(text: str, lines: int = 12) -> str:
    """Return the last lines of a program's output. Each is whole, as Go programs give the cause at its end."""
    return "\n".join(text.strip().splitlines()[-lines:])


def last_error(log: str) -> str:
    """Return the last line that its program marked as an error, or nothing."""
    return next(filter(_ERROR.search, reversed(log.splitlines())), "")
