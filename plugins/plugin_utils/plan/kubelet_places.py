"""Where the kubelet keeps and finds its state. A restart moves nothing, so on a live node none of it may change."""

from __future__ import annotations

import posixpath
from collections.abc import Iterator
from typing import Any

from ...module_utils import paths
from ..render.kubeadm_documents import KubeadmDocuments
from . import kubelet_sources
from .kubelet_sources import OUR_FIELDS, OUR_FLAGS, Given, Sources
from .resolve import Resolved

_CERTIFICATES = f"{paths.KUBELET_DIR}/pki"
# Each with the kubelet's default, and what a change would do.
_PLACES: dict[str, tuple[Any, str]] = {
    "--root-dir": (paths.KUBELET_DIR, "its pods would lose their volumes"),
    "--cert-dir": (_CERTIFICATES, "it would lose its certificates"),
    "staticPodPath": ("", "its static pods would stop"),
    "podLogsDir": ("/var/log/pods", "its pods' logs would be neither rotated nor removed"),
    "cgroupRoot": ("/", "its pods would stay in cgroups that it no longer manages"),
    "cgroupsPerQOS": (True, "its pods would stay in cgroups that it no longer manages"),
}


def _places(sources: Sources) -> dict[str, Given]:
    given = sources.fields() | {f"--{flag}": found for flag, found in sources.flags.items()}
    places = {}
    for name, (default, _) in _PLACES.items():
        found = given.get(name, Given(None, OUR_FLAGS if name.startswith("--") else OUR_FIELDS))
        value = default if found.value in (None, "") else found.value
        places[name] = Given(posixpath.normpath(value) if value and isinstance(value, str) else value, found.source)
    return places


def root_directory(node: Resolved, documents: KubeadmDocuments) -> str:
    return str(_places(Sources({}, kubelet_sources.flags_after(node, documents)))["--root-dir"].value)


def problems(node: Resolved, documents: KubeadmDocuments, after: Sources) -> Iterator[str]:
    wanted = _places(after)
    if not node.is_member:
        yield from _newcomer_problems(node, after, wanted)
        return
    for name, present in _places(kubelet_sources.before(node, documents)).items():
        # A kubelet that has no static pods may be given some.
        if present.value not in ("", wanted[name].value):
            yield (
                f"{wanted[name].source}: the kubelet's {name} cannot change from {present.value!r} to "
                f"{wanted[name].value!r} on a live node, as {_PLACES[name][1]}. Keep {present.value!r}, or reset the "
                "node and join it again."
            )


def _newcomer_problems(node: Resolved, after: Sources, wanted: dict[str, Given]) -> Iterator[str]:
    certificates, manifests = wanted["--cert-dir"], wanted["staticPodPath"]
    if certificates.value != _CERTIFICATES and not node.spec.issued:
        yield (
            f"{certificates.source}: the kubelet's --cert-dir cannot be {certificates.value!r}, as kubeadm and the "
            f"audit look for its certificates in {_CERTIFICATES}. Remove the flag, and mount the place there."
        )
    # Unless it is told otherwise, the kubelet gets this one from kubeadm.
    if node.spec.control_plane and "staticPodPath" in after.fields() and manifests.value != paths.MANIFEST_DIR:
        yield (
            f"{manifests.source}: the kubelet's staticPodPath cannot be {manifests.value!r} on a control plane, as "
            f"kubeadm puts its pods in {paths.MANIFEST_DIR}. Remove it."
        )
