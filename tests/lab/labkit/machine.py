"""The machine under the lab: what it can hold, and whether the lab left it as it was."""

import contextlib
import json
import os
import platform
import re
import shutil
from pathlib import Path

from labkit import cgroups, paths
from labkit.shell import LabError, call

MIB = 2**20
MEMORY_SHARE = 0.75
CONTROL_PLANE_MEMORY, WORKER_MEMORY, HOST_DISK = 1024 * MIB, 384 * MIB, 1536 * MIB
LIGHT_HOST = 32 * MIB

# Settings that the kernel changes by itself, and those of interfaces, which come and go.
VOLATILE = re.compile(r"kernel/(ns_last_pid|perf_event_max_sample_rate|tainted)|net/\w+/(conf|neigh)/(?!all/|default/)")


def require_support():
    if os.geteuid() != 0:
        raise LabError("The lab needs root, for namespaces, mounts and cgroups.")
    if platform.machine() != "x86_64":
        raise LabError(f"The lab runs on x86_64 only, and this machine is {platform.machine()}.")


def memory_limit():
    """The most memory that the lab may use, in bytes."""
    total = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
    return int(min([total, *cgroups.inherited_memory_limits()]) * MEMORY_SHARE)


def require_room(control_planes, workers, light=False):
    memory = control_planes * CONTROL_PLANE_MEMORY + workers * WORKER_MEMORY
    disk = (control_planes + workers) * HOST_DISK
    if light:
        memory = disk = (control_planes + workers) * LIGHT_HOST
    needs = {"memory": (memory, memory_limit()), "disk": (disk, shutil.disk_usage(paths.STATE.parent).free)}
    for what, (needed, available) in needs.items():
        if needed > available:
            raise LabError(
                f"{control_planes} control planes and {workers} workers do not fit: they need "
                f"{needed // MIB} MiB of {what}, and the lab can have {available // MIB} MiB."
            )


def record_baseline():
    paths.BASELINE.write_text(json.dumps(_observe()))


def changes_since_baseline():
    """Describe each global sysctl, and the swap, that is no longer as `record_baseline` found it."""
    try:
        before = json.loads(paths.BASELINE.read_text())
    except (FileNotFoundError, ValueError):
        return []
    now = _observe()
    if now["boot"] != before["boot"]:
        return []
    same_network = now["network"] == before["network"]
    return [
        f"{name} was {value!r} and is {now['values'][name]!r}"
        for name, value in before["values"].items()
        if now["values"].get(name, value) != value and (same_network or not name.startswith("net/"))
    ]


def delete_tree(top):
    """Unmount whatever is mounted below `top`, so that deleting cannot reach through a mount."""
    if not top.exists():
        return
    points = [line.split()[1] for line in Path("/proc/mounts").read_text().splitlines()]
    for point in reversed(points):
        if Path(point).is_relative_to(top.resolve()):
            call("umount", "--lazy", point)
    call("rm", "--recursive", "--force", "--one-file-system", top)


def _observe():
    values = {"swap": [line.split()[0] for line in Path("/proc/swaps").read_text().splitlines()[1:]]}
    for path in Path("/proc/sys").rglob("*"):
        name = str(path.relative_to("/proc/sys"))
        with contextlib.suppress(OSError):
            # Other modes mark counters, triggers and secrets.
            if path.stat().st_mode == 0o100644 and not VOLATILE.match(name):
                values[name] = path.read_text().strip()
    return {
        "boot": Path("/proc/sys/kernel/random/boot_id").read_text(),
        "network": os.readlink("/proc/thread-self/ns/net"),
        "values": values,
    }
