"""Installs the operating system packages that are missing, and contacts nothing otherwise."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping, Sequence

from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system.changes import Changes
from ..system.commands import attempt, tail, which
from . import distribution, kernel

# The package of a program, where the names differ: (apt, dnf).
_PROVIDERS = {
    "apparmor_parser": ("apparmor", "apparmor-parser"),
    "conntrack": ("conntrack", "conntrack-tools"),
    "ip": ("iproute2", "iproute"),
    "iptables": ("iptables", "iptables-nft"),
    "modprobe": ("kmod", "kmod"),
    "nft": ("nftables", "nftables"),
}
_MANAGERS = {"debian": ("apt", "apt-get"), "el": ("dnf", "dnf")}
_TRUST_STORES = (
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
)
_LOCKED = ("Could not get lock", "Unable to acquire", "Unable to lock", "was locked by another process")
_APT_INSTALL = ("apt-get", "install", "--yes", "--quiet", "--no-install-recommends", "--no-remove")
# needrestart would otherwise restart unrelated services after an install.
_APT_ENVIRONMENT = {"DEBIAN_FRONTEND": "noninteractive", "NEEDRESTART_SUSPEND": "1"}
_INSTALL_TIMEOUT = 900


def manager(given_family: str | None) -> str | None:
    """Return "apt" or "dnf". Each family can install the other's tool, so the host's own comes first."""
    families = [given_family] if given_family else [distribution.observe()["family"], *_MANAGERS]
    tools = [_MANAGERS[family] for family in families if family]
    return next((tool for tool, program in tools if which(program)), None)


def package_of(program: str, package_manager: str | None) -> str:
    return _PROVIDERS.get(program, (program, program))[package_manager == "dnf"]


def missing(programs: Sequence[str], names: Sequence[str], modules: Sequence[str], tool: str | None) -> list[str]:
    """Return the packages to install so that the programs, the named packages and the kernel modules are there."""
    needed = {package_of(program, tool) for program in programs if not which(program)}
    if not any(map(os.path.exists, _TRUST_STORES)):
        needed.add("ca-certificates")
    if tool == "dnf" and not all(map(kernel.available, modules)):
        # EL 10 keeps br_netfilter there. Without the release, dnf would take the package of the newest kernel.
        needed.add(kernel.extra_modules_package(os.uname().release))
    return sorted(needed | {name for name in names if not installed(name, tool)})


def installed(name: str, tool: str | None) -> bool:
    if tool == "apt":
        return "ok installed" in attempt(["dpkg-query", "--show", "--showformat=${Status}", name]).stdout
    return attempt(["rpm", "--query", "--whatprovides", name]).returncode == 0


def converge(
    programs: Sequence[str],
    names: Sequence[str],
    lock_timeout: float,
    env: Mapping[str, str],
    changes: Changes,
    modules: Sequence[str] = (),
    family: str | None = None,
) -> None:
    tool = manager(family)
    wanted = missing(programs, names, modules, tool)
    if not wanted:
        return
    if not tool:
        lack = f"no {_MANAGERS[family][0]}, though kube_os_family is {family}" if family else "neither apt nor dnf"
        raise KubeError(f"This host has {lack}. Install {', '.join(wanted)}, then run again.")
    changes.do(f"install packages: {', '.join(wanted)}", lambda: _install(tool, wanted, lock_timeout, env))


def _install(tool: str, names: Sequence[str], lock_timeout: float, env: Mapping[str, str]) -> None:
    if tool == "dnf":
        # dnf waits for its lock by itself.
        done = attempt(["dnf", "install", "--assumeyes", *names], lock_timeout + _INSTALL_TIMEOUT, env=env)
    else:
        deadline = Deadline(lock_timeout)
        done = apt([*_APT_INSTALL, *names], deadline, env)
        if done.returncode:
            refresh = apt(["apt-get", "update", "--quiet"], deadline, env)
            done = apt([*_APT_INSTALL, *names], deadline, env)
            done.stderr = refresh.stderr + done.stderr
    if done.returncode:
        raise KubeError(f"Cannot install {', '.join(names)}:\n{tail(done.stderr or done.stdout)}")


def apt(
    argv: list[str], deadline: Deadline, env: Mapping[str, str], timeout: float = _INSTALL_TIMEOUT
) -> subprocess.CompletedProcess[str]:
    """Run a program of apt or dpkg, once no other has their lock."""

    def unlocked() -> subprocess.CompletedProcess[str]:
        done = attempt(argv, timeout, env={**env, **_APT_ENVIRONMENT})
        if done.returncode and any(sign in done.stderr for sign in _LOCKED):
            raise NotYet(tail(done.stderr, 3))
        return done

    return poll(unlocked, "the package lock (kube_package_lock_timeout)", deadline, interval=1)
