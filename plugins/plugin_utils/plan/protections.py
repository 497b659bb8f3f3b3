"""Finds out which protections a cluster has, and refuses a change that would leave its Secrets unreadable."""

from __future__ import annotations

from collections.abc import Iterator

from ...module_utils import paths
from ...module_utils.kubeadm import manifests, patch_files
from ...module_utils.kubeadm.ring import PLAIN
from ...module_utils.model.observed import StaticPods
from ..documents.values import lookup
from ..render import protections
from ..render.components import API_SERVER, mappings
from ..render.kubeadm import arguments_of
from ..render.kubeadm_documents import KubeadmDocuments
from ..render.protections import ENCRYPTION, WITH_DEFAULTS
from ..spec import Standing
from .cluster import Cluster, ClusterView


def encryption_file(known: ClusterView, facts: StaticPods) -> str | None:
    """The one that this host's API server reads, or else the cluster's."""
    stored = arguments_of(lookup(known.configuration, "apiServer", "extraArgs")).get(ENCRYPTION)
    return manifests.flag(facts["manifests"].get(API_SERVER, ""), ENCRYPTION) or stored


def standing(cluster: Cluster, known: ClusterView, facts: StaticPods) -> Standing:
    volumes = [item.get("name") for item in mappings(lookup(known.configuration, "apiServer", "extraVolumes"))]
    directories = [files for files in facts["patches"].values() if files]
    is_new = bool(cluster.init_host and not cluster.restored)
    return Standing(
        is_new=is_new,
        has_defaults=is_new or WITH_DEFAULTS in volumes,
        has_keys=encryption_file(known, facts) == paths.ENCRYPTION_CONFIG,
        patches={
            part: "\n".join(text for files in directories for text in patch_files.of_part(files, part).values())
            for part in manifests.COMPONENTS
        },
    )


def problems(documents: KubeadmDocuments, known: ClusterView, facts: StaticPods) -> Iterator[str]:
    spec, in_use = documents.spec, encryption_file(known, facts)
    is_ours, ring = protections.is_encrypted(spec, documents.cluster), facts.get("ring", {}).get("names")
    if is_ours and in_use not in (None, paths.ENCRYPTION_CONFIG):
        yield (
            f"kube_encryption: the API server has the keys of {in_use}, and could not read the Secrets without them. "
            f"Keep the patch that gives it --{ENCRYPTION}, and unset kube_encryption."
        )
    elif spec.standing.has_keys and not is_ours and ring != [PLAIN]:
        yield (
            f"A patch gives the API server --{ENCRYPTION}, and the Secrets are encrypted with the keys of "
            f"{paths.ENCRYPTION_CONFIG}. First run without that patch and with kube_encryption: none."
        )
    if documents.patches.files and (own := documents.operators_patch_directory):
        yield f"kube_static_pod_patches is set, and patches.directory is {own}. kubeadm takes one of the two."
