"""Installs the operating system packages that are missing, and contacts nothing otherwise."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence

from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..system.commands import attempt, tail, which

# The package of a program, where the names differ: (apt, dnf).
_PROVIDERS = {
    "conntrack": ("conntrack", "conntrack-tools"),
    "ip": ("iproute2", "iproute"),
    "iptables": ("iptables", "iptables-nft"),
    "modprobe": ("kmod", "kmod"),
    "nft": ("nftables", "nftables"),
}
_TRUST_STORES = ("/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt")
_LOCKED = ("Could not get lock", "Unable to acquire", "Unable to lock")
_APT_INSTALL = ("apt-get", "install", "--yes", "--quiet", "--no-install-recommends", "--no-remove")
# needrestart would otherwise restart unrelated services after an install.
_APT_ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
_INSTALL_TIMEOUT = 900


def manager() -> str | None:
    return "apt" if which("apt-get") else "dnf" if which("dnf") else None


def package_of(program: str, package_manager: str | None) -> str:
    return _PROVIDERS.get(program, (program, program))[package_manager == "dnf"]


def missing(programs: Sequence[str], names: Sequence[str]) -> list[str]:
    """Return the packages to install so that the programs and the named packages are there."""
    tool = manager()
    needed = {package_of(program, tool) for program in programs if not which(program)}
    if not any(map(os.path.exists, _TRUST_STORES)):
        needed.add("ca-certificates")
    return sorted(needed | {name for name in names if not _installed(name, tool)})


def _installed(name: str, tool: str | None) -> bool:
    if tool == "apt":
        return "ok installed" in attempt(["dpkg-query", "--show", "--showformat=${Status}", name]).stdout
    return attempt(["rpm", "--query", "--whatprovides", name]).returncode == 0


def converge(
    programs: Sequence[str],
    names: Sequence[str],
    lock_timeout: float,
    env: Mapping[str, str],
    changes: Changes,
) -> None:
    wanted = missing(programs, names)
    if not wanted:
        return
    if not manager():
        raise KubeError(f"This host has neither apt nor dnf. Install {', '.join(wanted)}, then run again.")
    changes.do(f"install packages: {', '.join(wanted)}", lambda: _install(wanted, lock_timeout, env))


def _install(names: Sequence[str], lock_timeout: float, env: Mapping[str, str]) -> None:
    if manager() == "dnf":
        # dnf waits for its lock by itself.
        done = attempt(["dnf", "install", "--assumeyes", *names], lock_timeout + _INSTALL_TIMEOUT, env=env)
    else:
        deadline = Deadline(lock_timeout)
        done = _apt([*_APT_INSTALL, *names], deadline, env)
        if done.returncode:
            refresh = _apt(["apt-get", "update", "--quiet"], deadline, env)
            done = _apt([*_APT_INSTALL, *names], deadline, env)
            done.stderr = refresh.stderr + done.stderr
    if done.returncode:
        raise KubeError(f"Cannot install {', '.join(names)}:\n{tail(done.stderr or done.stdout)}")


def _apt(argv: list[str], deadline: Deadline, env: Mapping[str, str]) -> subprocess.CompletedProcess[str]:
    def unlocked() -> subprocess.CompletedProcess[str]:
        done = attempt(argv, _INSTALL_TIMEOUT, env={**env, **_APT_ENVIRONMENT})
        if done.returncode and any(sign in done.stderr for sign in _LOCKED):
            raise NotYet(tail(done.stderr, 3))
        return done

    return poll(unlocked, "the package lock (kube_package_lock_timeout)", deadline, interval=1)
