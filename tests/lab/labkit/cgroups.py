"""The lab's cgroups: one that holds the limits, with a child per host, and others for the lab's own processes.

A host sees only its own child, so it cannot raise the limits.
"""

import contextlib
import json
import os
from dataclasses import asdict, dataclass
from pathlib import Path

from labkit import devices, paths
from labkit.shell import LabError, wait_for

NAME = "baremetal-kube-lab"
MAX_TASKS = 8192
V2_CONTROLLERS = {"cpu", "cpuset", "memory", "pids"}


@dataclass(frozen=True)
class Hierarchy:
    controllers: str  # As in /proc/PID/cgroup: "cpu,cpuacct", "name=systemd", or empty for v2.
    mount_point: str
    lab: str  # The directory of the lab's cgroup.

    @property
    def is_only_one(self):
        return self.mount_point == "/sys/fs/cgroup"


def create(memory_limit):
    hierarchies = _discover()
    if all(hierarchy.controllers for hierarchy in hierarchies):
        raise LabError("The lab needs cgroup v2, alone or beside v1, and it is not mounted.")
    paths.CGROUPS.write_text(json.dumps([asdict(hierarchy) for hierarchy in hierarchies]))
    for hierarchy in hierarchies:
        lab = Path(hierarchy.lab)
        controllers = hierarchy.controllers.split(",")
        if hierarchy.is_only_one:
            _delegate(lab.parent, V2_CONTROLLERS - _words(lab.parent / "cgroup.subtree_control"))
        _make(lab, hierarchy)
        if not hierarchy.controllers:
            devices.restrict(lab)
        if hierarchy.is_only_one:
            _delegate(lab, _words(lab / "cgroup.controllers"))
            (lab / "memory.max").write_text(str(memory_limit))
        if "memory" in controllers:
            (lab / "memory.limit_in_bytes").write_text(str(memory_limit))
        if "pids" in controllers or hierarchy.is_only_one:
            (lab / "pids.max").write_text(str(MAX_TASKS))


def recorded():
    if not paths.CGROUPS.exists():
        return []
    return [Hierarchy(**fields) for fields in json.loads(paths.CGROUPS.read_text())]


def enter_child(name):
    """Create the lab's child `name`, and return the command prefix that runs a command in it."""
    for hierarchy in recorded():
        _make(Path(hierarchy.lab, name), hierarchy)
    return _prefix(Path(hierarchy.lab, name) for hierarchy in recorded())


def enter_those_of(pid):
    """Return the command prefix that runs a command in the cgroups of a process."""
    own = _membership(pid)
    return _prefix(Path(each.mount_point + own[each.controllers]) for each in recorded())


def remove(name=""):
    """Remove the lab's child `name`, or all of the lab's cgroups, once their processes have ended."""
    for hierarchy in recorded():
        top = Path(hierarchy.lab, name)
        wait_for(f"{top} to empty", lambda top=top: _try_to_remove(top))


@contextlib.contextmanager
def frozen(names):
    """Hold every process of these children still. This is v2's freezer, which lets SIGKILL through."""
    (unified,) = [hierarchy.lab for hierarchy in recorded() if not hierarchy.controllers]
    children = [Path(unified, name) for name in names]
    try:
        for child in children:
            (child / "cgroup.freeze").write_text("1")
        for child in children:
            wait_for(f"{child} to freeze", lambda child=child: "frozen 1" in (child / "cgroup.events").read_text())
        yield
    finally:
        for child in children:
            (child / "cgroup.freeze").write_text("0")


def thaw(name):
    """In v1 a frozen process outlives SIGKILL, and runc freezes a container for a moment when it sets it up."""
    for hierarchy in recorded():
        if "freezer" in hierarchy.controllers.split(","):
            for directory, _, _ in os.walk(Path(hierarchy.lab, name)):
                with contextlib.suppress(OSError):
                    Path(directory, "freezer.state").write_text("THAWED")


def inherited_memory_limits():
    """The memory limits, in bytes, of the cgroups above the lab's."""
    files = [
        directory / name
        for hierarchy in recorded() or _discover()
        for directory in Path(hierarchy.lab).parents
        for name in ("memory.max", "memory.limit_in_bytes")
    ]
    return [int(word) for file in files if file.exists() for word in _words(file) if word.isdigit()]


def _discover():
    own = _membership("self")
    found = {}
    for line in Path("/proc/mounts").read_text().splitlines():
        _, mount_point, kind, options = line.split()[:4]
        if not mount_point.startswith("/sys/fs/cgroup"):
            continue
        for controllers, path in own.items():
            v1_match = kind == "cgroup" and set(controllers.split(",")) <= set(options.split(","))
            if v1_match or (kind == "cgroup2" and not controllers):
                parent = Path(mount_point + path)
                if mount_point == "/sys/fs/cgroup":
                    parent = _nearest_delegating(parent, Path(mount_point))
                found[controllers] = Hierarchy(controllers, mount_point, str(parent / NAME))
    return list(found.values())


def _nearest_delegating(own, root):
    """In v2 a cgroup with processes cannot pass controllers down, so the lab's goes further up."""
    for directory in own.parents:
        if directory.is_relative_to(root) and _words(directory / "cgroup.subtree_control") >= V2_CONTROLLERS:
            return directory
    return root


def _delegate(directory, controllers):
    try:
        (directory / "cgroup.subtree_control").write_text(" ".join(f"+{name}" for name in controllers))
    except OSError as error:
        raise LabError(f"Cannot enable {sorted(controllers)} below {directory}: {error.strerror}.") from None


def _make(directory, hierarchy):
    directory.mkdir(exist_ok=True)
    if "cpuset" in hierarchy.controllers.split(","):
        for name in ("cpuset.cpus", "cpuset.mems"):
            (directory / name).write_text((directory.parent / name).read_text())


def _try_to_remove(top):
    try:
        for directory, _, _ in os.walk(top, topdown=False):
            os.rmdir(directory)
    except OSError:
        return False
    return True


def _prefix(directories):
    script = 'while [ "$1" != -- ]; do echo $$ > "$1/cgroup.procs"; shift; done; shift; exec "$@"'
    return ["sh", "-ec", script, "enter-cgroups", *map(str, directories), "--"]


def _membership(pid):
    return dict(line.split(":", 2)[1:] for line in Path(f"/proc/{pid}/cgroup").read_text().splitlines())


def _words(file):
    return set(file.read_text().split())
