"""Asks kubeadm for a cluster's images. Only kubeadm knows their tags, and where CoreDNS is in a repository."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping

from ...module_utils import paths, versions
from ...module_utils.system.commands import run
from ...module_utils.system.files import write_text
from ..documents.patch import merge
from ..documents.values import lookup, nested
from ..render.kubeadm import CLUSTER, INIT, Document
from . import reference

# The fields of a ClusterConfiguration that decide its images, by their dotted paths.
Configuration = dict[str, str]

_FIELDS = (
    "kubernetesVersion",
    "imageRepository",
    "dns.imageRepository",
    "dns.imageTag",
    "etcd.local.imageRepository",
    "etcd.local.imageTag",
)
_EXTERNAL = "etcd.external"


def configuration(cluster: Document) -> Configuration:
    found = {path: str(value) for path in _FIELDS if (value := lookup(cluster, *path.split(".")))}
    found.setdefault("imageRepository", "registry.k8s.io")
    return found | ({_EXTERNAL: "true"} if lookup(cluster, "etcd", "external") else {})


def without_etcd(fields: Mapping[str, str]) -> Configuration:
    return {path: value for path, value in fields.items() if not path.startswith("etcd.")}


def described(fields: Mapping[str, str]) -> str:
    return ", ".join(f"{path} {value}" for path, value in fields.items())


def listed(kubeadm: str, fields: Mapping[str, str]) -> list[str]:
    """Run the kubeadm at a path in a scratch directory. With an exact version, it contacts nothing."""
    row = versions.kubernetes(versions.parse_version(fields["kubernetesVersion"]))
    header = {"apiVersion": f"kubeadm.k8s.io/{row.kubeadm_api}"}
    cluster: Document = {**header, "kind": CLUSTER}
    for path, value in fields.items():
        stand_in = {"endpoints": ["https://etcd.invalid:2379"]}
        cluster = merge(cluster, nested(stand_in if path == _EXTERNAL else value, *path.split(".")))
    # Without these, kubeadm would judge the controller's own name, routes and runtimes.
    node = {
        "localAPIEndpoint": {"advertiseAddress": "198.51.100.1"},
        "nodeRegistration": {"name": "bundle", "criSocket": f"unix://{paths.CONTAINERD_SOCKET}"},
    }
    file = os.path.join(os.path.dirname(kubeadm), "kubeadm.yaml")
    write_text(file, f"{json.dumps(cluster)}\n---\n{json.dumps({**header, 'kind': INIT, **node})}\n")
    return list(map(reference.normalised, run([kubeadm, "config", "images", "list", f"--config={file}"]).split()))
