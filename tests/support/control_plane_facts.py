"""What the probe would find of a control plane."""

from ansible_collections.baremetal.kube.plugins.module_utils import paths

KEYS = [f"{paths.PKI_DIR}/{name}.key" for name in ("ca", "front-proxy-ca", "etcd/ca")]


def found(**facts):
    return {"static_pods": {"patches": {}, "existing": {}, "manifests": {}, "keys": KEYS, **facts}}


def blank():
    return found()
