"""A saved cluster: its hosts' disks at one instant, with the inventory and the admin kubeconfig.

It is part of the lab's state, as its hosts trust only this lab's SSH key. `labctl down` removes it.
"""

import json
import re
import shutil

from labkit import cgroups, clone, disk, machine, paths
from labkit.host import Host
from labkit.shell import LabError


class Saved:
    def __init__(self, name):
        if not re.fullmatch(r"\w[\w.-]*", name):
            raise LabError(f"{name!r} cannot name a saved cluster. Use letters, digits, dots and dashes.")
        self.name = name
        self._directory = paths.SAVED / name
        self._inventory = self._directory / paths.INVENTORY.name
        self._kubeconfig = self._directory / paths.KUBECONFIG.name
        self._manifest = self._directory / "manifest.json"

    def write(self, hosts):
        """Save these hosts in place of what had the name. They stand still meanwhile, and then run on."""
        if off := [host.name for host in hosts if not host.is_running()]:
            raise LabError(f"Only running hosts can be saved. Start or remove {', '.join(off)}.")
        self.delete()
        self._directory.mkdir(parents=True)
        with cgroups.frozen([host.name for host in hosts]):
            shared = [file for host in hosts for file in disk.copy(host.directory, self._directory / host.name)]
        shutil.copytree(paths.INVENTORY, self._inventory, symlinks=True)
        if paths.KUBECONFIG.exists():
            shutil.copy(paths.KUBECONFIG, self._kubeconfig)
        # Written last, so that a save that was cut cannot be booted.
        self._manifest.write_text(json.dumps({"hosts": [host.name for host in hosts], "shared": clone.stamps(shared)}))

    def hosts(self):
        """Return the saved hosts, if their disks are still as they were saved."""
        if not self._manifest.exists():
            names = sorted(path.parent.name for path in paths.SAVED.glob(f"*/{self._manifest.name}"))
            raise LabError(f"No cluster is saved as {self.name!r}. The lab has: {', '.join(names) or 'none'}.")
        manifest = json.loads(self._manifest.read_text())
        now = clone.stamps(manifest["shared"])
        if changed := [file for file, stamp in manifest["shared"].items() if now[file] != stamp]:
            raise LabError(
                f"The saved cluster {self.name} is spoilt: a host changed {', '.join(changed)} in place. "
                "Hosts share large programs with a saved cluster, so replace such a file by renaming another over it."
            )
        return [Host(name) for name in manifest["hosts"]]

    def restore_disk(self, host):
        disk.copy(self._directory / host.name, host.directory)

    def restore_controller(self):
        shutil.rmtree(paths.INVENTORY, ignore_errors=True)
        shutil.copytree(self._inventory, paths.INVENTORY, symlinks=True)
        paths.KUBECONFIG.unlink(missing_ok=True)
        if self._kubeconfig.exists():
            shutil.copy(self._kubeconfig, paths.KUBECONFIG)

    def delete(self):
        machine.delete_tree(self._directory)
