"""Checks that the files which the control plane's flags name will be there, inside its containers."""

from __future__ import annotations

import contextlib
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import PurePosixPath
from typing import Any

from ...module_utils import paths
from ...module_utils.errors import KubeError
from ...module_utils.kubeadm import patch_files
from ..documents import yaml_text
from ..documents.values import lookup
from ..render.components import SECTIONS, covers, mappings
from ..render.kubeadm import arguments_of
from ..render.kubeadm_documents import KubeadmDocuments
from ..render.protections import ENCRYPTION
from ..settings.api_server import KUBEADMS_CERTIFICATES
from . import patch_directory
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
    covering = [mount for mount in mounts if covers(mount.inside, path)]
    return max(covering, key=lambda mount: len(mount.inside), default=None)


def _is_kubeadms(path: str, documents: KubeadmDocuments) -> bool:
    name = posixpath.relpath(path, _certificates_directory(documents))
    return bool(KUBEADMS_CERTIFICATES.fullmatch(name) or path in _KUBECONFIGS.values())


def _comes_from_kubeadm(path: str, node: Resolved, documents: KubeadmDocuments) -> bool:
    is_copied = path in _etcd_files(documents) and not node.spec.first
    return not node.is_member and (_is_kubeadms(path, documents) or is_copied)


def _existing(node: Resolved, documents: KubeadmDocuments) -> dict[str, str]:
    """What the host has by the time that its components start."""
    placed = [paths.ENCRYPTION_CONFIG, *(file.path for file in documents.files)]
    above = {str(parent): "directory" for path in placed for parent in PurePosixPath(path).parents}
    return {**above, **dict.fromkeys(placed, "file"), **node.host["static_pods"]["existing"]}


def _on_host(path: str, mounts: Sequence[_Mount]) -> str | None:
    mount = _mount_of(path, mounts)
    return posixpath.normpath(f"{mount.host}/{posixpath.relpath(path, mount.inside)}") if mount and mount.host else None


def read_by(node: Resolved, documents: KubeadmDocuments) -> dict[str, list[str]]:
    """Return the host's files whose change restarts each component. Certificates and keys have ways of their own.

    A placed file that nothing names counts for the components to which a patch gives its directory.
    """
    found, added = {}, {}
    for part in (part for part in SECTIONS if part in documents.parts):
        section, patched = lookup(documents.cluster, *SECTIONS[part]), _in_patch_files(part, node, documents)
        added[part] = list(_added_mounts(section, patched))
        mounts = [*added[part], *_kubeadms_mounts(part, documents)]
        flags = list(_flags(section, patched))
        # The API server may write with a new key as soon as it is in the file, so no undo may take that out again.
        reloaded = ENCRYPTION if dict(flags).get(f"{ENCRYPTION}-automatic-reload", "false") != "false" else None
        values = [value for name, value in flags if _names_file(name) and name != reloaded]
        named = (_on_host(posixpath.normpath(path), mounts) for value in values for path in paths_in(value))
        own = {path for path in named if path and path != paths.ENCRYPTION_CONFIG and not _is_kubeadms(path, documents)}
        found[part] = own | set(documents.named_files.get(part, ()))
    for path in {file.path for file in documents.files}.difference(*found.values()):
        for part in (part for part in found if any(mount.host and covers(mount.host, path) for mount in added[part])):
            found[part].add(path)
    return {part: sorted(files) for part, files in found.items() if files}


def _names_file(flag: str) -> bool:
    return bool(_READS_FILE.fullmatch(flag) or _MAY_READ_FILE.fullmatch(flag))


def problems(node: Resolved, documents: KubeadmDocuments, rewritten: Sequence[str]) -> Iterator[str]:
    """`rewritten` names the components whose manifests this run writes."""
    existing = _existing(node, documents)
    for file in (file for file in documents.files if existing[file.path] != "file"):
        yield f"kube_control_plane_files: {file.path} is a directory on this host. Give the path of a file."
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
            elif _names_file(name):
                found += _unreadable(part, name, value, mounts, node, documents)
        yield from (f"kube_kubeadm_patches: {text}" for text in found)


def unplaced(node: Resolved, documents: KubeadmDocuments) -> Iterator[str]:
    """kubeadm upgrades by the cluster's stored flags, which an interrupted run may have given only to other hosts."""
    facts, stored = node.host["static_pods"], node.known.configuration
    present = {*facts["existing"], *([paths.ENCRYPTION_CONFIG] if "names" in facts.get("ring", {}) else [])}
    named = {
        path for keys in SECTIONS.values() for _, value in _flags(lookup(stored, *keys), ()) for path in paths_in(value)
    }
    if lacking := sorted(named & {paths.ENCRYPTION_CONFIG, *(file.path for file in documents.files)} - present):
        yield (
            f"The cluster's flags name {', '.join(lacking)}, which this host lacks. Run bootstrap with its present "
            "version first."
        )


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
                else f"Add it to {SECTIONS[part][0]}.extraVolumes, or give it in kube_control_plane_files"
            )
            yield f"{subject}, which no volume mounts in its container. {remedy}."
        elif source := _on_host(path, mounts):
            is_there = _existing(node, documents).get(source) == "file"
            if not (is_there or _comes_from_kubeadm(source, node, documents)):
                yield f"{subject}, and this host has no file {source}. Put it there first."
