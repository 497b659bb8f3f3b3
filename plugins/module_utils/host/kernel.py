"""Kernel modules and sysctls, now and at the next boot."""

from __future__ import annotations

import functools
import glob
import os
from collections.abc import Mapping, Sequence

from ..errors import KubeError
from ..model.change import Key
from ..system.changes import Changes, File
from ..system.commands import attempt, run
from ..system.files import HEADER, read_text

MODULES_FILE = "/etc/modules-load.d/baremetal-kube.conf"
# Sorts after 99-sysctl.conf, the link through which systemd reads /etc/sysctl.conf.
SYSCTL_FILE = "/etc/sysctl.d/99-zz-baremetal-kube.conf"
# Of files with one name, the one in the earliest directory counts.
_SYSCTL_DIRS = ("/etc/sysctl.d", "/run/sysctl.d", "/usr/local/lib/sysctl.d", "/usr/lib/sysctl.d")
_PROC_SYS = "/proc/sys"
_ALIASES = {"net/ipv4/conf/all/forwarding": "net/ipv4/ip_forward"}


def _loaded(module: str) -> bool:
    """A module that is built in may have no entry in /sys/module, so look for what it provides too."""
    if module == "br_netfilter" and os.path.isdir("/proc/sys/net/bridge"):
        return True
    if module in (read_text("/proc/filesystems") or "").split():
        return True
    name = module.replace("-", "_")
    built_in = read_text(f"/lib/modules/{os.uname().release}/modules.builtin") or ""
    return os.path.isdir(f"/sys/module/{name}") or f"/{name}.ko" in built_in.replace("-", "_")


def available(module: str) -> bool:
    """Whether the running kernel has the module. Without modprobe that is unknown, and taken for granted."""
    return _loaded(module) or attempt(["modprobe", "--dry-run", module]).returncode != 1


def observe(modules: Sequence[str], sysctls: Mapping[str, str]) -> dict[str, list[str]]:
    """Return the modules that are yet to be loaded or are not to be had, and the sysctls that cannot be set now."""
    unloaded = [module for module in modules if not _loaded(module)]
    files = {key: f"{_PROC_SYS}/{sysctl_path(key)}" for key in sysctls}
    absent = [key for key, path in files.items() if not os.path.isfile(path)]
    locked = [key for key, path in files.items() if key not in absent and not os.access(path, os.W_OK)]
    return {
        "unloaded": unloaded,
        "unavailable": [module for module in unloaded if not available(module)],
        "absent": absent,
        "read_only": [key for key in locked if not _holds(key, sysctls[key])],
    }


def extra_modules_package(release: str) -> str:
    """Return EL's package with the rarer modules of a kernel, such as 6.12.0-55.el10.aarch64+64k."""
    version, _, flavour = release.partition("+")
    kernel = "kernel-uek" if "uek" in version else "-".join(filter(None, ["kernel", flavour]))
    return f"{kernel}-modules-extra-{version}"


def converge(modules: Sequence[str], sysctls: Mapping[str, str], changes: Changes) -> None:
    # A module brings sysctls and other modules with it. Looking first makes a run do what check mode says.
    absent = [module for module in modules if not _loaded(module)]
    unset = [key for key, value in sysctls.items() if not _holds(key, value)]
    for module in absent:
        changes.do(f"load kernel module {module}", functools.partial(run, ["modprobe", module]))
    changes.put(File(MODULES_FILE, HEADER + "".join(f"{module}\n" for module in modules)))
    for key, value in sysctls.items():
        # Setting one can reset another, as ip_forward does.
        if key in unset or not _holds(key, value):
            before = " ".join((read_text(f"{_PROC_SYS}/{sysctl_path(key)}") or "").split()) or None
            changes.do(f"set {key} = {value}", functools.partial(_set, key, value), keys=[Key(key, before, value)])
    changes.put(File(SYSCTL_FILE, HEADER + "".join(f"{key} = {value}\n" for key, value in sysctls.items())))


def sysctl_path(key: str) -> str:
    """Return a key in slash form. In dot form, a slash stands for a dot in an interface name."""
    if "/" not in key.partition(".")[0]:
        key = key.translate(str.maketrans("./", "/."))
    return _ALIASES.get(key, key)


def values(keys: Sequence[str]) -> dict[str, str]:
    """Return the present text of those that exist, by their file."""
    found = {path: read_text(path) for path in (f"{_PROC_SYS}/{sysctl_path(key)}" for key in keys)}
    return {path: text for path, text in found.items() if text is not None}


def _holds(key: str, value: str) -> bool:
    return (read_text(f"{_PROC_SYS}/{sysctl_path(key)}") or "").split() == value.split()


def _set(key: str, value: str) -> None:
    try:
        with open(f"{_PROC_SYS}/{sysctl_path(key)}", "w", encoding="utf-8") as stream:
            stream.write(value)
    except OSError as error:
        raise KubeError(f"The kernel does not take {key} = {value}: {error.strerror}.") from error


def later_sysctls() -> list[dict[str, str]]:
    """Return the assignments that the next boot applies after ours, in order."""
    files: dict[str, str] = {}
    for directory in _SYSCTL_DIRS:
        for path in glob.glob(f"{directory}/*.conf"):
            files.setdefault(os.path.basename(path), path)
    found = []
    for name in sorted(name for name in files if name > os.path.basename(SYSCTL_FILE)):
        for line in (read_text(files[name]) or "").splitlines():
            key, equals, value = line.strip().lstrip("-").partition("=")
            if equals and not key.startswith(("#", ";")):
                found.append({"file": files[name], "key": sysctl_path(key.strip()), "value": value.strip()})
    return found


def overridden(sysctls: Mapping[str, str], later: Sequence[Mapping[str, str]]) -> list[str]:
    """Describe each wanted sysctl that a later file would undo at boot."""
    last = {entry["key"]: entry for entry in later}
    return [
        f"{entry['file']} sets {key} to {entry['value']} at boot, and this node needs {value}. Remove that line."
        for key, value in sysctls.items()
        if (entry := last.get(sysctl_path(key))) and entry["value"].split() != value.split()
    ]
