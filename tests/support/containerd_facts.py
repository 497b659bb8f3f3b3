"""What the probe would find of containerd on a blank host."""

from ansible_collections.baremetal.kube.plugins.module_utils import paths


def blank():
    return {"containerd_files": {paths.CONTAINERD_CONFIG: None, paths.CONTAINERD_ORIGINAL: None}}
