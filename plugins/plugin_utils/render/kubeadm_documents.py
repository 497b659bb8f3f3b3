"""A node's patched kubeadm documents, and what the rest of the node takes from them."""

from __future__ import annotations

import copy
import secrets
import string
from typing import Any

from ...module_utils import names, paths
from ...module_utils.findings import Findings
from ...module_utils.kubeadm.patch_files import Patches
from ...module_utils.options import entries
from ...module_utils.system.changes import File
from ...module_utils.system.state import digest
from ..documents import yaml_text
from ..documents.values import lookup
from ..spec import NodeSpec
from . import control_plane_files, kubeadm, kubeadm_patches, protections
from .kubeadm import CLUSTER, INIT, JOIN, KUBELET, KUBELET_HEADER, PROXY, Credentials, Document, of_kind

# Other steps depend on these fields, so they come from variables and not from patches.
_OWNED: dict[tuple[str, ...], str] = {
    (CLUSTER, "kubernetesVersion"): "kube_version",
    (CLUSTER, "controlPlaneEndpoint"): "kube_api_endpoint",
    (CLUSTER, "networking", "podSubnet"): "kube_pod_subnets",
    (CLUSTER, "networking", "serviceSubnet"): "kube_service_subnets",
    (INIT, "localAPIEndpoint"): "kube_node_ips and kube_api_port",
    (JOIN, "controlPlane", "localAPIEndpoint"): "kube_node_ips and kube_api_port",
    (INIT, "nodeRegistration", "name"): "kube_node_name",
    (JOIN, "nodeRegistration", "name"): "kube_node_name",
}


def new_token() -> str:
    characters = "".join(secrets.choice(string.ascii_lowercase + string.digits) for _ in range(22))
    return f"{characters[:6]}.{characters[6:]}"


def patched(spec: NodeSpec, credentials: Credentials, findings: Findings) -> list[Document]:
    settings = spec.settings
    documents = rendered = kubeadm.render(spec, credentials)
    for variable, patches, read in (
        ("kube_kubeadm_patches", settings.kubeadm_patches, kubeadm_patches.merge_patch),
        ("kube_kubeadm_json_patches", settings.kubeadm_json_patches, kubeadm_patches.json_patch),
        ("kube_node_kubeadm_patches", settings.node_kubeadm_patches, kubeadm_patches.merge_patch),
        ("kube_node_kubeadm_json_patches", settings.node_kubeadm_json_patches, kubeadm_patches.json_patch),
    ):
        before, lenient = documents, settings.kubeadm_unmatched_patches == "warn"
        documents = kubeadm_patches.apply(documents, variable, patches, read, findings, lenient)
        for kind in (CLUSTER, PROXY) if variable.startswith("kube_node_") and not spec.control_plane else ():
            if of_kind(before, kind) != of_kind(documents, kind):
                findings.warn(f"{variable}: A worker does not use {kind}, so this patch has no effect on it.")
    for (kind, *path), variable in _OWNED.items():
        if lookup(of_kind(documents, kind), *path) != lookup(of_kind(rendered, kind), *path):
            findings.problem(f"A kubeadm patch changes {'.'.join(path)} of {kind}. Set {variable} instead.")
    return documents


class KubeadmDocuments:
    """The documents with masked credentials. Reading a patched field raises KubeError if it is malformed."""

    def __init__(self, spec: NodeSpec, findings: Findings) -> None:
        self.spec = spec
        self.all = patched(spec, Credentials(), findings)
        self.cluster = of_kind(self.all, CLUSTER)
        # What a control plane is given, and by component the operator's among them that it is known to read.
        self.files: list[File] = []
        self.named_files: dict[str, list[str]] = {}
        with findings.about():
            own = control_plane_files.given(spec.settings) if spec.control_plane else []
            self.files = [*protections.add(spec, self.cluster, findings), *own]
            self.named_files = control_plane_files.mount(spec, self.cluster, self.files)
        self.kubelet = of_kind(self.all, KUBELET)
        self._own_kind = INIT if spec.first else JOIN

    def _with(self, credentials: Credentials) -> list[Document]:
        documents = patched(self.spec, credentials, Findings())
        return [self.cluster if document.get("kind") == CLUSTER else document for document in documents]

    def _registration(self, key: str) -> Any:
        return lookup(of_kind(self.all, self._own_kind), "nodeRegistration", key)

    def _arguments(self) -> dict[str, Any]:
        return kubeadm.arguments_of(self._registration("kubeletExtraArgs"))

    @property
    def kubelet_arguments(self) -> dict[str, Any]:
        """The flags that patches add. The node's address, labels and provider id have their own ways."""
        own = {"node-ip": ",".join(self.spec.ips), "provider-id": self.spec.settings.node_provider_id}
        return {k: v for k, v in self._arguments().items() if k != "node-labels" and own.get(k) != v}

    @property
    def labels(self) -> dict[str, str]:
        pairs = (str(pair).partition("=") for pair in entries(self._arguments().get("node-labels")))
        return {**kubeadm.labels(self.spec), **dict(names.label(key, value) for key, _, value in pairs)}

    @property
    def taints(self) -> list[names.Taint]:
        return names.taints(self._registration("taints"))

    @property
    def sandbox_image(self) -> str:
        return f"{self.cluster.get('imageRepository') or 'registry.k8s.io'}/pause:{self.spec.row.pause}"

    @property
    def patches(self) -> Patches:
        files = control_plane_files.patch_files(self.spec.settings) if self.spec.control_plane else None
        return Patches(paths.STATIC_POD_PATCHES if files else self.operators_patch_directory, files)

    @property
    def patch_directory(self) -> str | None:
        return self.patches.directory

    @property
    def operators_patch_directory(self) -> str | None:
        """On a control plane, either document may say, and its own goes first."""
        kinds = (self._own_kind, INIT, JOIN) if self.spec.control_plane else (JOIN,)
        found = (lookup(of_kind(self.all, kind), "patches", "directory") for kind in kinds)
        return next((str(directory) for directory in found if directory), None)

    @property
    def parts(self) -> dict[str, str]:
        """A digest for each part of a control plane that can be renewed on its own."""
        cluster = copy.deepcopy(self.cluster)
        sans = (cluster.get("apiServer") or {}).pop("certSANs", None)
        shared = [cluster.get("imageRepository"), cluster.get("featureGates")]
        parts = {
            "cluster": {key: value for key, value in self.cluster.items() if key != "kubernetesVersion"},
            "certificate": sans,
            "kube-apiserver": [shared, cluster.get("apiServer"), lookup(cluster, "etcd", "external")],
            "kube-controller-manager": [shared, cluster.get("controllerManager")],
            "kube-scheduler": [shared, cluster.get("scheduler")],
            "coredns": [shared, cluster.get("dns")],
        }
        if not lookup(cluster, "etcd", "external"):
            parts["etcd"] = [shared, cluster.get("etcd")]
        names = [lookup(cluster, "etcd", "local", key) for key in ("serverCertSANs", "peerCertSANs")]
        if any(names):
            parts["etcd-certificates"] = names
        if proxy := of_kind(self.all, PROXY):
            parts["kube-proxy"] = [shared, proxy]
        return {name: digest(value)[:16] for name, value in parts.items()}

    def stored(self, ca_hashes: tuple[str, ...]) -> File:
        """The copy that stays on the node, for people and for diffs. It holds no credential."""
        documents = self._with(Credentials(ca_hashes=ca_hashes))
        header = "# What baremetal.kube last applied to this node, without its credentials.\n"
        return File(paths.KUBEADM_CONFIG, header + yaml_text.dump_all(documents), 0o600)

    def for_validation(self) -> list[Document]:
        """All documents, with well-formed credentials that open nothing."""
        credentials = Credentials(new_token(), secrets.token_hex(32), (f"sha256:{secrets.token_hex(32)}",))
        return self._with(credentials)

    def for_kubeadm(self, credentials: Credentials, kind: str) -> list[Document]:
        """The documents for `kubeadm init` or `kubeadm join`, by the `kind` that leads them.

        The kubelet's flags, taints and settings are left out. kubeadm would freeze them in files that no
        later run could take them out of, and they reach the kubelet through our own files.
        """
        documents = copy.deepcopy(self._with(credentials))
        own = of_kind(documents, kind)
        own["nodeRegistration"].pop("kubeletExtraArgs", None)
        if self.patch_directory:
            own["patches"] = {"directory": self.patch_directory}
        if not self.spec.control_plane:
            own["nodeRegistration"].pop("taints", None)
        elif not own["apiVersion"].endswith("v1beta3"):
            own["nodeRegistration"].setdefault("imagePullSerial", False)
        if kind == JOIN:
            return [own]
        kubelet = {**KUBELET_HEADER, "cgroupDriver": self.kubelet.get("cgroupDriver", "systemd")}
        return [own, kubelet, *(document for document in documents if document["kind"] in (CLUSTER, PROXY))]
