"""Whether this machine can run the demo. It runs before anything is installed, and changes nothing."""

import os
import platform
import shutil
import sys
from pathlib import Path

from labkit import cache, cgroups, machine, paths
from labkit.shell import LabError, call

CACHE_SIZE = 3072 * machine.MIB
# A function of each module. /sys/module lacks some of those that are built in, and the kernel's symbols lack none.
MODULES = {
    "overlay": "ovl_lookup",
    "bridge": "br_handle_frame",
    "br_netfilter": "br_nf_pre_routing",
    "veth": "veth_xmit",
    "nf_tables": "nft_do_chain",
}


def problems():
    if platform.system() != "Linux":
        return [f"The lab needs Linux, and this machine runs {platform.system()}. Use a Debian 12 virtual machine."]
    try:
        machine.require_support()
    except LabError as error:
        return [str(error)]
    return [problem for check in (_packages, _namespaces, _cgroups, _kernel, _storage) for problem in check()]


def _packages():
    if not shutil.which("apt-get"):
        yield "The lab installs its tools with apt, which this machine lacks. Use Debian 12."


def _namespaces():
    if call("unshare", "--mount", "--net", "--pid", "--cgroup", "--fork", "true", check=False).returncode:
        yield "Root may not make namespaces here, as in a container without privileges. Use a virtual machine."


def _cgroups():
    mounts = [line.split() for line in Path("/proc/mounts").read_text().splitlines()]
    points = [Path(point) for _, point, kind, *_ in mounts if kind == "cgroup2" and point.startswith("/sys/fs/cgroup")]
    if not points:
        yield "The lab needs cgroup v2, alone or beside v1, and it is not mounted."
    elif not os.access(points[0], os.W_OK):
        yield f"The lab makes cgroups, and {points[0]} is read-only."
    elif points[0] == Path("/sys/fs/cgroup"):
        offered = (points[0] / "cgroup.controllers").read_text().split()
        if missing := sorted(cgroups.V2_CONTROLLERS.difference(offered)):
            yield f"The lab needs cgroup controllers that this machine does not offer: {', '.join(missing)}."


def _kernel():
    symbols = Path("/proc/kallsyms")
    known = set(symbols.read_text().split()) if symbols.exists() else set()
    missing = [
        name for name, symbol in MODULES.items() if symbol not in known and not Path("/sys/module", name).exists()
    ]
    if missing:
        yield f"Lab hosts cannot load kernel modules. Run `modprobe -a {' '.join(missing)}`."
    if not Path("/proc/sys/net/ipv6").exists():
        yield "The lab's network has IPv6, and this kernel has none. Boot without ipv6.disable=1."


def _storage():
    place = paths.STATE.parent
    if call("stat", "--file-system", "--format=%T", place).stdout.strip() == "overlayfs":
        yield f"The hosts' disks are overlays, which cannot lie on the overlay at {place}. Mount a disk there."
    try:
        machine.require_room(control_planes=1, workers=2)
    except LabError as error:
        yield str(error)
    if not any(cache.root().glob("images-*")):
        free = shutil.disk_usage(next(path for path in (cache.root(), *cache.root().parents) if path.exists())).free
        if free < CACHE_SIZE:
            yield (
                f"The lab's cache needs {CACHE_SIZE // machine.MIB} MiB, and {cache.root()} has {free // machine.MIB}. "
                "Set XDG_CACHE_HOME to a larger disk."
            )


if __name__ == "__main__":
    if found := problems():
        sys.exit("\n- ".join(["This machine cannot run the lab. Nothing was changed.", *found]))
