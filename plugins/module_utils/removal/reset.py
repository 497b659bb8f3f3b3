"""Takes Kubernetes off a host. Its programs, containerd and the operating system's settings stay.

`kubeadm reset` is not used, since it deletes what it could not unmount.
"""

from __future__ import annotations

import functools
import glob
import os
from typing import Any

from .. import paths
from ..clients import cri
from ..cni import route_status
from ..cni.handover import remove_bridge_network
from ..cni.network import BRIDGE, NETWORK_NAME
from ..errors import KubeError
from ..identity.credentials import TMPFS_DIR
from ..kubeadm import etcd, vip
from ..kubelet.facts import state_elsewhere
from ..rollout import guard, restore
from ..system import systemd
from ..system.changes import Changes, File
from ..system.commands import run
from ..system.machine import machine_id
from ..system.state import ENROLMENT, exclusive
from . import configuration, mounts, rules

_DIRECTORIES = (paths.KUBELET_DIR, f"{paths.CNI_LEASE_DIR}/{NETWORK_NAME}", TMPFS_DIR)
_LINKS = (BRIDGE, "kube-ipvs0")
_UNITS = ("kubelet", vip.SERVICE)
_FILES = (paths.KUBELET_UNIT_DROP_IN, f"{paths.UNIT_DIR}/kubelet.service", *vip.FILES)


def converge(params: dict[str, Any], changes: Changes) -> None:
    if machine_id() != params["machine_id"]:
        raise KubeError(f"This is machine {machine_id()}, and a moment ago {params['machine_id']} answered here.")
    with exclusive(changes.check_mode) as state:
        # On a host that never ran a stacked etcd, that directory is someone else's.
        has_etcd = "etcd" in (state.get(ENROLMENT) or {}).get("parts", ()) or etcd.is_stacked()
        # These go first, as the flags that name them lie in the kubelet's usual directory.
        elsewhere = state_elsewhere()
        candidates = (*[paths.ETCD_DIR] * has_etcd, *elsewhere, *_DIRECTORIES)
        directories = [path for path in candidates if os.path.isdir(path) and set(os.listdir(path)) - {"lost+found"}]
        if restore.manifest():
            changes.do("disarm the undo timer", guard.remove)
        for unit in map(systemd.show, _UNITS):
            if unit.enabled or unit.pid:
                changes.do(f"stop {unit.name}", functools.partial(systemd.systemctl, "disable", "--now", unit.name))
        pods = cri.sandboxes() if systemd.show("containerd").active else []
        if pods or directories:
            changes.do("remove the pods, and unmount their volumes", lambda: _remove_pods(pods, directories))
        mounts.require_none([paths.KUBERNETES_DIR])

        remove_bridge_network(changes)
        rules.remove(changes, with_cni=set(glob.glob(f"{paths.CNI_CONF_DIR}/*")) <= {paths.CNI_CONFLIST})
        for link in (link for link in _LINKS if os.path.exists(f"/sys/class/net/{link}")):
            changes.do(f"remove the interface {link}", functools.partial(run, ["ip", "link", "delete", link]))
        for path in (path for path in elsewhere if not os.path.isdir(path)):
            changes.do(f"remove {path}", functools.partial(os.unlink, path), path)
        for directory in directories:
            changes.do(f"empty {directory}", functools.partial(mounts.empty, directory), directory)
        configuration.remove(changes)
        for path in _FILES:
            changes.put(File(path, None))
        if changes.changed and not changes.check_mode:
            systemd.systemctl("daemon-reload")
            for entry in (ENROLMENT, *(f"service/{unit}" for unit in (*_UNITS, route_status.SERVICE))):
                state.set(entry, None)


def _remove_pods(pods: list[cri.Sandbox], directories: list[str]) -> None:
    for pod in pods:
        cri.remove_sandbox(pod)
    mounts.release(directories)
