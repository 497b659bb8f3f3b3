"""The lab as tests and labctl use it. All state is on disk, so any Lab object can act on the one lab."""

import os
import subprocess
from collections import namedtuple
from concurrent.futures import ThreadPoolExecutor

from labkit import cgroups, controller, downloads, fabric, firmware, images, machine, paths, programs, servers, ssh
from labkit.host import SHUTDOWN_GRACE, Host
from labkit.saved import Saved
from labkit.shell import LabError, call
from labkit.wake import Waking

Request = namedtuple("Request", ["client", "method", "path", "status"])


class Lab:
    state_dir = paths.STATE
    inventory_dir = paths.INVENTORY
    files_dir = paths.FILES
    kubeconfig = paths.KUBECONFIG

    # The whole lab

    def prepare(self):
        """Fill the cache with everything that `up` needs."""
        machine.require_support()
        _in_parallel(lambda fetch: fetch(), [downloads.releases, programs.registry, programs.helm, images.storage])

    def is_up(self):
        return paths.READY.exists() and os.path.ismount(paths.FABRIC)

    def up(self, control_planes=1, workers=2):
        _plan(control_planes, workers)
        self.prepare()
        try:
            paths.STATE.mkdir(mode=0o700)
        except FileExistsError:
            raise LabError("A lab is up, or was not taken down. Run `labctl down` first.") from None
        try:
            self._create_fabric()
            self.hosts(control_planes, workers)
        except BaseException:
            self.down()
            raise

    def down(self):
        """Remove whatever exists of the lab, then fail if the machine's global settings changed."""
        machine.require_support()
        if not paths.STATE.exists():
            return
        if paths.STATE.lstat().st_uid != 0 or paths.STATE.is_symlink():
            raise LabError(f"{paths.STATE} was not made by the lab. Remove it yourself.")
        paths.READY.unlink(missing_ok=True)
        firmware.stop()
        ssh.close_masters()
        _in_parallel(Host.stop, Host.existing())
        servers.stop_all()
        cgroups.remove()
        changes = machine.changes_since_baseline()
        machine.delete_tree(paths.STATE)
        if changes:
            raise LabError("\n- ".join(["The lab is down, but the machine changed while it ran:", *changes]))

    # Hosts

    def hosts(self, control_planes=1, workers=2, light=False):
        """Replace all hosts by blank ones, and reset the inventory. The servers stay as they are.

        Light hosts run only systemd and sshd. Hundreds fit, and are good for check mode alone.
        """
        self._require_up()
        hosts = _plan(control_planes, workers, light)
        _in_parallel(Host.delete, Host.existing())
        controller.reset_inventory()
        controller.write_hosts(hosts)
        _in_parallel(lambda host: _install_and_start(host, light), hosts)

    def names(self):
        return [host.name for host in Host.existing()]

    def address(self, name, family=4):
        """The address of a host, or of "fabric", where the servers listen."""
        return fabric.address(1, family) if name == "fabric" else Host(name).address(family)

    def boot_id(self, name):
        return self._host(name).boot_id()

    def add(self, name):
        self._require_up()
        host = Host(name)
        if host.directory.exists():
            raise LabError(f"{name} exists already. To make it blank, run `labctl wipe {name}`.")
        _require_room([host, *Host.existing()])
        _install_and_start(host)
        controller.write_hosts(Host.existing())

    def remove(self, name):
        self._host(name).delete()
        controller.write_hosts(Host.existing())

    def wipe(self, name):
        host = self._host(name)
        host.delete()
        _install_and_start(host)

    def stop(self, name):
        self._host(name).stop()

    def start(self, name):
        self._host(name).start()

    def reboot(self, name):
        host = self._host(name)
        host.stop(grace=SHUTDOWN_GRACE)
        host.start()

    # Saved clusters

    def save(self, name):
        """Save all hosts, the inventory and the kubeconfig. The hosts run on."""
        self._require_up()
        Saved(name).write(Host.existing())

    def boot(self, name):
        """Replace all hosts by a copy of the saved ones. Return once their cluster, if they have one, works."""
        self._require_up()
        saved = Saved(name)
        hosts = saved.hosts()
        _require_room(hosts)
        _in_parallel(Host.delete, Host.existing())
        saved.restore_controller()
        waking = Waking(self)
        _in_parallel(saved.restore_disk, hosts)
        _in_parallel(Host.start, [host for host in hosts if host.is_control_plane])
        # What starts on a worker before the API answers backs off, and so is ready later.
        waking.until_the_api_answers()
        _in_parallel(Host.start, hosts)
        waking.until_it_works()

    def discard(self, name):
        Saved(name).delete()

    # Commands

    def exec(self, name, *command, **options):
        """Run a command on a host. Options: check=True, input=None, timeout=900."""
        return call(*self.host_prefix(name), *command, **options)

    def run(self, *command, env=None, **options):
        """Run a command as the controller. Options as for `exec`, and `cwd`; `env` adds variables."""
        return call(*self.controller_prefix(), *command, env=self.env() | (env or {}), **options)

    def popen(self, *command, env=None, **options):
        """Start a command as the controller, for a test that interrupts it."""
        argv = [*self.controller_prefix(), *map(str, command)]
        return subprocess.Popen(argv, env=self.env() | (env or {}), text=True, **options)

    def disconnect(self):
        """Close the controller's shared SSH connections."""
        ssh.close_masters()

    def env(self):
        return controller.environment()

    def host_prefix(self, name):
        return self._host(name).inside()

    def controller_prefix(self):
        self._require_up()
        return fabric.inside()

    # Servers

    def publish(self, path, content):
        downloads.publish(path, content)

    def reset_files(self):
        """Undo every change to the served files, and empty the access log."""
        downloads.reset()
        paths.ACCESS_LOG.write_text("")

    def requests(self):
        """What the file server was asked, oldest first."""
        rows = [line.split() for line in paths.ACCESS_LOG.read_text().splitlines()]
        return [Request(client, method, path, int(status)) for client, method, path, status in rows]

    def offline(self):
        self._require_up()
        self.stop_file_server()
        self.stop_registry()

    def online(self):
        self._require_up()
        self.start_file_server()
        self.start_registry()

    def start_file_server(self):
        servers.start_files()

    def stop_file_server(self):
        servers.stop(servers.FILES_PORT)

    def start_registry(self, port=servers.REGISTRY_PORT, config=None):
        servers.start_registry(port, config)

    def stop_registry(self, port=servers.REGISTRY_PORT):
        servers.stop(port)

    def _create_fabric(self):
        machine.record_baseline()
        cgroups.create(machine.memory_limit())
        fabric.create()
        ssh.create()
        paths.SERVERS.mkdir()
        self.reset_files()
        self.start_file_server()
        self.start_registry()
        firmware.start()
        paths.READY.touch()

    def _require_up(self):
        machine.require_support()
        if not self.is_up():
            raise LabError("No lab is up. Run `labctl up` first.")

    def _host(self, name):
        self._require_up()
        if name not in self.names():
            raise LabError(f"The lab has no host {name!r}. It has: {', '.join(self.names()) or 'none'}.")
        return Host(name)


def _plan(control_planes, workers, light=False):
    if min(control_planes, workers) < 0:
        raise LabError("The number of hosts cannot be negative.")
    machine.require_room(control_planes, workers, light)
    names = [f"cp{n + 1}" for n in range(control_planes)] + [f"w{n + 1}" for n in range(workers)]
    return [Host(name) for name in names]


def _require_room(hosts):
    roles = [host.is_control_plane for host in hosts]
    machine.require_room(roles.count(True), roles.count(False))


def _install_and_start(host, light=False):
    host.install(light)
    host.start()


def _in_parallel(action, items):
    with ThreadPoolExecutor(max_workers=4) as pool:
        list(pool.map(action, items))
