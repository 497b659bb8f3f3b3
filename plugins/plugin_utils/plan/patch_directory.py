"""Checks the directory that `patches.directory` names, as the probe found it on the host."""

from __future__ import annotations

from collections.abc import Iterator, Mapping

from ...module_utils.errors import KubeError
from ...module_utils.kubeadm import patch_files
from ..documents import yaml_text
from ..render.kubeadm_documents import KubeadmDocuments
from . import upgrading
from .resolve import Resolved


def _found(node: Resolved, documents: KubeadmDocuments) -> Mapping[str, str] | None:
    return node.host["static_pods"]["patches"].get(documents.patch_directory or "")


def files(node: Resolved, documents: KubeadmDocuments) -> Mapping[str, str]:
    return _found(node, documents) or {}


def problems(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    directory, runs_kubeadm = documents.patch_directory, not node.is_member or upgrading.is_due(node)
    if node.spec.issued:
        return
    if directory and (runs_kubeadm or node.spec.control_plane):
        subject = f"kube_kubeadm_patches: patches.directory is {directory}"
        if not directory.startswith("/"):
            yield f"{subject}. Give an absolute path."
            return
        if _found(node, documents) is None:
            yield f"{subject}, and this host has no such directory. Create it, with the patches that this host needs."
            return
        for name, text in files(node, documents).items():
            try:
                yaml_text.load_all(text)
            except KubeError as error:
                yield f"{subject}, and kubeadm cannot apply its {name}. {error}"
    applied = (node.enrolment["record"] or {}).get("patches", {}).get(patch_files.KUBELET)
    if applied and not runs_kubeadm and applied != patch_files.digests(files(node, documents))[patch_files.KUBELET]:
        yield (
            f"kube_kubeadm_patches: the kubeletconfiguration patches in patches.directory ({directory or 'not set'}) "
            "have changed, and kubeadm applies those only in a join or an upgrade. Put them back as they were, and "
            "give the change in kube_kubelet_config."
        )
