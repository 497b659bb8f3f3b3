"""What the probe would find of containerd."""

from ansible_collections.baremetal.kube.plugins.module_utils import paths
from ansible_collections.baremetal.kube.plugins.module_utils.containerd.disks import Disk
from ansible_collections.baremetal.kube.plugins.module_utils.containerd.facts import CHOOSY_SNAPSHOTTERS, DEFAULT_ROOT


def disks(root=DEFAULT_ROOT, **fields):
    disk = vars(Disk(**{"mount_point": "/", "kind": "ext4", "free": 1 << 40, **fields}))
    return {root: disk} | {f"{root}/io.containerd.snapshotter.v1.{name}": disk for name in CHOOSY_SNAPSHOTTERS}


def found(files=None, **facts):
    return {
        "containerd_files": {paths.CONTAINERD_CONFIG: None, paths.CONTAINERD_ORIGINAL: None, **(files or {})},
        "containerd": {
            "record": None,
            "verified": None,
            "hosts_files": [],
            "imports": {},
            "disks": disks(),
            "has_containers": False,
            "answers": False,
            "in_use": {},
            **facts,
        },
    }


def blank():
    return found()
