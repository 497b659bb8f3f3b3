"""What an earlier Kubernetes, or another one, may have left on a host."""

from __future__ import annotations

import glob
import os
import re
import socket

from .. import paths

_UNITS = ("k3s*", "rke2-*", "k0s*", "snap.microk8s.daemon-kubelite")
_POD_NETWORK = re.compile(r"flannel[.-].*|cilium_host|vxlan(-v6)?\.calico|weave|kube-bridge|antrea-gw0")
_CREDENTIALS = (
    *(f"{paths.KUBERNETES_DIR}/{name}.conf" for name in ("controller-manager", "scheduler", "super-admin")),
    *(f"{paths.PKI_DIR}/{name}.crt" for name in ("apiserver", "etcd/peer", "etcd/server")),
    paths.KUBELET_CERTIFICATE,
)


def observe() -> dict[str, list[str]]:
    enabled = (path for unit in _UNITS for path in glob.glob(f"{paths.UNIT_DIR}/*.wants/{unit}.service"))
    return {
        # Like the kubelet, a pattern passes over names that begin with a dot.
        "manifests": sorted(filter(os.path.isfile, glob.glob(f"{paths.MANIFEST_DIR}/*"))),
        "credentials": list(filter(os.path.exists, _CREDENTIALS)),
        "in_etcd_directory": sorted(glob.glob(f"{paths.ETCD_DIR}/*")),
        "units": sorted(set(map(os.path.basename, enabled))),
        "interfaces": [name for _, name in socket.if_nameindex() if _POD_NETWORK.fullmatch(name)],
    }
