"""Takes Kubernetes off a host. Its binaries, containerd and the operating system's settings stay.

`kubeadm reset` is not used, since it deletes what it could not unmount.
"""

from __future__ import annotations

import functools
import glob
import os

from .. import paths
from ..clients import cri
from ..containerd import in_use
from ..errors import KubeError
from ..identity.credentials import TMPFS_DIR
from ..kubeadm import etcd
from ..kubelet.facts import state_elsewhere
from ..resources.order import ORDER
from ..resources.pod_network import BRIDGE, NETWORK_NAME
from ..rollout import guard
from ..system import restore, systemd
from ..system.changes import Changes
from ..system.commands import run
from ..system.machine import require_machine
from ..system.state import ENROLMENT, FORMER, MOVED, REBUILD, RECOVERING, exclusive
from . import configuration, mounts, rules

_DIRECTORIES = (paths.KUBELET_DIR, f"{paths.CNI_LEASE_DIR}/{NETWORK_NAME}", TMPFS_DIR)
_LINKS = (BRIDGE, "kube-ipvs0")
_LEAVING = [resource for resource in reversed(ORDER) if not resource.outlives_reset]


def converge(expected: str, changes: Changes) -> None:
    """`expected` is the id of the machine that is meant."""
    require_machine(expected)
    with exclusive(changes.check_mode) as state:
        # On a host that never ran a stacked etcd, that directory is someone else's.
        has_etcd = "etcd" in (state.get(ENROLMENT) or {}).get("parts", ()) or etcd.is_stacked() or state.get(REBUILD)
        # These go first, as the flags that name them lie in the kubelet's usual directory.
        elsewhere = state_elsewhere()
        candidates = [*elsewhere, *_DIRECTORIES]
        if has_etcd:
            candidates.insert(0, paths.ETCD_DIR)
        directories = [path for path in candidates if os.path.isdir(path) and set(os.listdir(path)) - {"lost+found"}]
        # Containers outlive containerd, and only it can remove them.
        if not systemd.show("containerd").active and in_use.places_of_containers():
            changes.do("start containerd, whose pods still run", _start_containerd)
        if restore.manifest():
            changes.do("disarm the undo timer", guard.remove)
        for resource in _LEAVING:
            resource.stop(changes)
        pods = cri.sandboxes() if systemd.show("containerd").active else []
        if pods or directories:
            changes.do("remove the pods, and unmount their volumes", lambda: _remove_pods(pods, directories))
        mounts.require_none([paths.KUBERNETES_DIR])

        rules.remove(changes, with_cni=set(glob.glob(f"{paths.CNI_CONF_DIR}/*")) <= {paths.CNI_CONFLIST})
        for link in (link for link in _LINKS if os.path.exists(f"/sys/class/net/{link}")):
            changes.do(f"remove the interface {link}", functools.partial(run, ["ip", "link", "delete", link]))
        for path in (path for path in elsewhere if not os.path.isdir(path)):
            changes.do(f"remove {path}", functools.partial(os.unlink, path), path)
        for directory in directories:
            changes.do(f"empty {directory}", functools.partial(mounts.empty, directory), directory)
        configuration.remove(changes)
        for resource in _LEAVING:
            resource.remove(changes)
        if changes.changed and not changes.check_mode:
            systemd.systemctl("daemon-reload")
            services = (f"service/{resource.service}" for resource in _LEAVING if resource.service)
            for entry in (ENROLMENT, REBUILD, RECOVERING, MOVED, FORMER, *services):
                state.set(entry, None)


def _start_containerd() -> None:
    try:
        systemd.systemctl("start", "containerd")
    except KubeError as error:
        raise KubeError(
            f"Pods still run on this host, and cannot be removed without containerd. Repair it, or reboot the host, "
            f"and run again. {error}"
        ) from None


def _remove_pods(pods: list[cri.Sandbox], directories: list[str]) -> None:
    for pod in pods:
        cri.remove_sandbox(pod)
    mounts.release(directories)
