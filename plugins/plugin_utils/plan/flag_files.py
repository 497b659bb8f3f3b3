"""Checks that the files which the control plane's flags name will be there, inside its containers."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubeadm import patch_files
from ..documents import yaml_text
from ..documents.values import lookup
from ..render.kubeadm import arguments_of
from ..render.kubeadm_documents import KubeadmDocuments
from . import patch_directory
from .manifests import SECTIONS, mappings
from .resolve import Resolved

# The flags whose value is a file to read. A few that end in "config" take other text, which is no absolute path.
_READS_FILE = re.compile(r"(?!log-file$).*(-(key|cert|ca)?file|kubeconfig)")
_MAY_READ_FILE = re.compile(r".*(config|-certificate|-key|-authority)")
_AUDIT_LOG = "audit-log-path"
_CA_STORES = (
    "/etc/ssl/certs",
    "/etc/ca-certificates",
    "/etc/pki/ca-trust",
    "/etc/pki/tls/certs",
    "/usr/share/ca-certificates",
    "/usr/local/share/ca-certificates",
)
_KUBECONFIGS = {
    "kube-controller-manager": f"{paths.KUBERNETES_DIR}/controller-manager.conf",
    "kube-scheduler": f"{paths.KUBERNETES_DIR}/scheduler.conf",
}
# What kubeadm puts in its certificates' directory.
_ITS_CERTIFICATES = re.compile(
    r"(ca|sa|apiserver(-kubelet-client|-etcd-client)?|front-proxy-(ca|client)|etcd/(ca|server|peer|healthcheck-client))"
    r"\.(crt|key|pub)"
)
_NEEDS = {"File": "file", "Directory": "directory"}


@dataclass(frozen=True)
class _Mount:
    inside: str
    host: str | None
    read_only: bool = True
    # The type of a hostPath, such as File.
    kind: str = ""


def walk(value: Any) -> Iterator[Any]:
    yield value
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from walk(item)


def paths_in(value: str) -> list[str]:
    """A flag such as tls-sni-cert-key has several, and names after a colon."""
    return [path for path in value.partition(":")[0].split(",") if path.startswith("/")]


def _certificates_directory(documents: KubeadmDocuments) -> str:
    return posixpath.normpath(str(documents.cluster.get("certificatesDir") or paths.PKI_DIR))


def _etcd_files(documents: KubeadmDocuments) -> list[str]:
    found = (lookup(documents.cluster, "etcd", "external", key) for key in ("caFile", "certFile", "keyFile"))
    return [posixpath.normpath(str(path)) for path in found if path]


def _kubeadms_mounts(part: str, documents: KubeadmDocuments) -> list[_Mount]:
    pki = _certificates_directory(documents)
    stores = [pki, *_CA_STORES, *(["/etc/pki"] if documents.spec.version.series <= (1, 30) else [])]
    own = {
        "etcd": [f"{pki}/etcd", str(lookup(documents.cluster, "etcd", "local", "dataDir") or paths.ETCD_DIR)],
        "kube-apiserver": [*stores, *map(posixpath.dirname, _etcd_files(documents))],
        "kube-controller-manager": [*stores, _KUBECONFIGS["kube-controller-manager"]],
        "kube-scheduler": [_KUBECONFIGS["kube-scheduler"]],
    }
    return [_Mount(path, path) for path in own[part]]


def _in_patch_files(part: str, node: Resolved, documents: KubeadmDocuments) -> list[Any]:
    """Every value in the component's patch files. Volumes and flags look alike in each type of patch."""
    values = []
    for text in patch_files.of_part(patch_directory.files(node, documents), part).values():
        with contextlib.suppress(KubeError):
            values += list(walk(yaml_text.load_all(text)))
    return values


def _added_mounts(section: Any, patched: Sequence[Any]) -> Iterator[_Mount]:
    def mount(item: dict[str, Any], host: Any, kind: Any) -> _Mount:
        source = posixpath.normpath(f"{host}/{item.get('subPath', '')}") if host else None
        return _Mount(posixpath.normpath(str(item["mountPath"])), source, bool(item.get("readOnly")), str(kind))

    for item in mappings(lookup(section, "extraVolumes")):
        if "mountPath" in item:
            yield mount(item, item.get("hostPath"), item.get("pathType"))
    tables = mappings(list(patched))
    volumes = {str(item.get("name")): item["hostPath"] for item in tables if "hostPath" in item}
    for item in (item for item in tables if "mountPath" in item):
        volume = volumes.get(str(item.get("name")))
        # Of a subPath, the probe has not looked at the host's side.
        yield mount(item, None if "subPath" in item else lookup(volume, "path"), lookup(volume, "type"))


def _flags(section: Any, patched: Sequence[Any]) -> Iterator[tuple[str, str]]:
    given = lookup(section, "extraArgs")
    yield from ((str(item.get("name")), str(item.get("value") or "")) for item in mappings(given))
    if isinstance(given, dict):
        yield from ((name, str(value or "")) for name, value in arguments_of(given).items())
    for word in patched:
        if isinstance(word, str) and word.startswith("--"):
            name, _, value = word[2:].partition("=")
            yield name, value


def _mount_of(path: str, mounts: Sequence[_Mount]) -> _Mount | None:
    covering = [mount for mount in mounts if f"{path}/".startswith(f"{mount.inside.rstrip('/')}/")]
    return max(covering, key=lambda mount: len(mount.inside), default=None)


def _comes_from_kubeadm(path: str, node: Resolved, documents: KubeadmDocuments) -> bool:
    name = posixpath.relpath(path, _certificates_directory(documents))
    is_copied = path in _etcd_files(documents) and not node.spec.first
    return not node.is_member and bool(_ITS_CERTIFICATES.fullmatch(name) or path in _KUBECONFIGS.values() or is_copied)


def problems(node: Resolved, documents: KubeadmDocuments, rewritten: Sequence[str]) -> Iterator[str]:
    """`rewritten` names the components whose manifests this run writes."""
    existing = node.host["static_pods"]["existing"]
    for path in _etcd_files(documents) if rewritten else ():
        if path not in existing and not _comes_from_kubeadm(path, node, documents):
            yield f"kube_etcd_external: this host has no file {path}. Put it there first."
    for part in (part for part in SECTIONS if part in documents.parts):
        section, patched = lookup(documents.cluster, *SECTIONS[part]), _in_patch_files(part, node, documents)
        mounts = [*_added_mounts(section, patched), *_kubeadms_mounts(part, documents)]
        found = [
            f"a volume of {part} is the {_NEEDS[mount.kind]} {mount.host}, which this host lacks. Put it there first."
            for mount in mounts
            if mount.host
            and mount.kind in _NEEDS
            and existing.get(mount.host) != _NEEDS[mount.kind]
            and not _comes_from_kubeadm(mount.host, node, documents)
        ]
        for name, value in _flags(section, patched) if not found else ():
            if name == _AUDIT_LOG and part in rewritten:
                found += _unwritable(value, mounts)
            elif _READS_FILE.fullmatch(name) or _MAY_READ_FILE.fullmatch(name):
                found += _unreadable(part, name, value, mounts, node, documents)
        yield from (f"kube_kubeadm_patches: {text}" for text in found)


def _unwritable(value: str, mounts: Sequence[_Mount]) -> Iterator[str]:
    mount = _mount_of(posixpath.normpath(value), mounts)
    if value not in ("", "-", "/dev/stdout", "/dev/stderr") and (not mount or mount.read_only):
        yield (
            f"--{_AUDIT_LOG} of kube-apiserver is {value}, which no writable volume mounts, so the log would not "
            "reach the host. Add its directory to apiServer.extraVolumes, without readOnly."
        )


def _unreadable(
    part: str, name: str, value: str, mounts: Sequence[_Mount], node: Resolved, documents: KubeadmDocuments
) -> Iterator[str]:
    files = paths_in(value) or ([value] if value and _READS_FILE.fullmatch(name) else [])
    for path in map(posixpath.normpath, files):
        subject, mount = f"--{name} of {part} names {path}", _mount_of(path, mounts)
        if not mount:
            remedy = (
                f"Put it in {_certificates_directory(documents)}/etcd"
                if part == "etcd"
                else f"Add it to {SECTIONS[part][0]}.extraVolumes, with name, hostPath and mountPath"
            )
            yield f"{subject}, which no volume mounts in its container. {remedy}."
        elif mount.host:
            source = posixpath.normpath(f"{mount.host}/{posixpath.relpath(path, mount.inside)}")
            is_there = node.host["static_pods"]["existing"].get(source) == "file"
            if not (is_there or _comes_from_kubeadm(source, node, documents)):
                yield f"{subject}, and this host has no file {source}. Put it there first."
