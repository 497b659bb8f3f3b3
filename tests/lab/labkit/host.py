"""One lab host: its name and addresses, and powering it on and off."""

import contextlib
import fcntl
import re
import signal
from pathlib import Path

from labkit import cgroups, disk, fabric, machine, paths, process, rootfs, ssh
from labkit.shell import LabError, call, wait_for

DROPPED_CAPABILITIES = "-sys_boot,-sys_module,-sys_time,-sys_rawio,-syslog"
NAMESPACES = ("--mount", "--uts", "--ipc", "--pid")
SYSTEMD_POWER_OFF = signal.SIGRTMIN + 4
SHUTDOWN_GRACE = 5


class Host:
    def __init__(self, name):
        if not re.fullmatch(r"cp[1-9]|w([1-9]\d?|1\d\d)", name):
            raise LabError(f"{name!r} is not a lab host's name. Names are cp1 to cp9 and w1 to w199.")
        self.name = name
        self.is_control_plane = name.startswith("cp")
        self.number = 10 + int(name[2:]) if self.is_control_plane else 20 + int(name[1:])
        self.directory = paths.HOSTS / name
        self._network = self.directory / "net"
        self._init = self.directory / "init.pid"
        self._supervisor = self.directory / "unshare.pid"
        self._reboot_mark = self.directory / "upper" / disk.REBOOT_MARK

    @classmethod
    def existing(cls):
        return sorted((cls(path.name) for path in paths.HOSTS.glob("*")), key=lambda host: host.number)

    def address(self, family=4):
        return fabric.address(self.number, family)

    def is_running(self):
        # Until boot.sh has become systemd, the namespaces still show the machine's own files.
        try:
            init = process.pid(self._init)
            return init is not None and Path(f"/proc/{init}/comm").read_text() == "systemd\n"
        except OSError:
            return False

    def boot_id(self):
        """The id of this boot, or None if the host is off."""
        if not self.is_running():
            return None
        return Path(f"/proc/{process.pid(self._init)}/root/run/lab/boot_id").read_text().strip()

    def install(self, light=False):
        disk.install(self.directory, self.name, self.number, light)

    def delete(self):
        self.stop()
        machine.delete_tree(self.directory)

    @contextlib.contextmanager
    def _power_switch(self):
        """The firmware and the lab's user take turns at it."""
        with open(paths.STATE / f"{self.name}.lock", "w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            yield

    def asks_for_boot(self):
        return self._reboot_mark.exists()

    def boot_again(self):
        """Finish a reboot that the host has begun, unless its power was cut meanwhile."""
        process.signal_and_wait(self._init, 0, SHUTDOWN_GRACE)
        with self._power_switch():
            if self.asks_for_boot():
                self._boot()

    def start(self):
        """Boot, and return once systemd has started everything that is enabled."""
        with self._power_switch():
            if not self.is_running():
                self._boot()

    def _boot(self):
        self._cut_power()  # A host that shut itself down leaves its network and cgroups behind.
        fabric.plug(self.name, self.number, self._network)
        log = self.directory / "boot.log"
        command = [
            # In v2, a process that stays at the top of the host's cgroup would keep the controllers from its units.
            *cgroups.enter_child("supervisors"),
            *fabric.inside(self._network),
            *("unshare", *NAMESPACES, "--fork", "--kill-child"),
            *cgroups.enter_child(self.name),
            *("unshare", "--cgroup"),
            *("sh", Path(__file__).with_name("boot.sh"), self.directory, rootfs.root(), DROPPED_CAPABILITIES),
            *(f"{hierarchy.mount_point}={hierarchy.controllers}" for hierarchy in cgroups.recorded()),
        ]
        process.start(command, self._supervisor, log)

        def booted():
            if process.pid(self._supervisor) is None:
                raise LabError(f"{self.name} did not boot:\n{log.read_text()}")
            return self.is_running() and self._system_state() in ("running", "degraded")

        wait_for(f"{self.name} to boot", booted, timeout=120)

    def stop(self, grace=0):
        """Cut the power, after giving systemd `grace` seconds to shut down."""
        with self._power_switch():
            self._cut_power(grace)

    def _cut_power(self, grace=0):
        for family in (4, 6):
            ssh.close_masters(self.address(family))
        if grace:
            process.signal_and_wait(self._init, SYSTEMD_POWER_OFF, grace)
        # The kernel ends every process of a pid namespace with the first.
        if not process.signal_and_wait(self._init, signal.SIGKILL, timeout=2):
            cgroups.thaw(self.name)
        process.end(self._init)
        process.end(self._supervisor)
        self._reboot_mark.unlink(missing_ok=True)
        fabric.unplug(self.name, self._network)
        cgroups.remove(self.name)

    def inside(self):
        """The command prefix that runs a command as the host's root, under the host's limits."""
        init = process.pid(self._init)
        if not self.is_running():
            raise LabError(f"{self.name} is not running. Run `labctl start {self.name}`.")
        return [
            *cgroups.enter_those_of(init),
            *("setpriv", f"--bounding-set={DROPPED_CAPABILITIES}", "--inh-caps=-all"),
            *("nsenter", f"--target={init}", *NAMESPACES, "--cgroup", "--net"),
            *("/usr/bin/env", "-i", f"PATH={process.PATH}", "HOME=/root", "LANG=C.UTF-8"),
        ]

    def _system_state(self):
        query = ("systemctl", "is-system-running", "--wait")
        return call(*self.inside(), *query, check=False, timeout=120).stdout.strip()
