"""Takes the node's own files out of /etc/kubernetes. The operator's stay, or are set aside where they would act."""

from __future__ import annotations

import contextlib
import fnmatch
import functools
import os
import shutil
import time
from collections.abc import Iterator

from .. import paths
from ..kubeadm import fence, inputs, last_good, manifests, ring
from ..system import program
from ..system.changes import Changes
from ..system.files import TEMPORARY_SUFFIX, make_directory

_KUBECONFIGS = ("admin", "super-admin", "kubelet", "bootstrap-kubelet", "controller-manager", "scheduler")
_KEY_PAIRS = (
    *("ca", "sa", "apiserver", "apiserver-kubelet-client", "apiserver-etcd-client"),
    *("front-proxy-ca", "front-proxy-client", "etcd/ca", "etcd/server", "etcd/peer", "etcd/healthcheck-client"),
)
_OURS = (
    *(f"{paths.KUBERNETES_DIR}/{name}.conf" for name in _KUBECONFIGS),
    *(f"{paths.PKI_DIR}/{name}.{end}" for name in _KEY_PAIRS for end in ("crt", "key", "pub")),
    *map(manifests.path, manifests.COMPONENTS),
    paths.KUBEADM_CONFIG,
    last_good.PATH,
    fence.MANIFEST,
    f"{paths.API_DIR}/*",
    f"{paths.KUBELET_DROP_IN_DIR}/*-baremetal*.conf",
    f"{paths.MANIFEST_DIR}/.kubelet-keep",
    # kubeadm's copies from an upgrade, which hold etcd's data.
    f"{paths.KUBERNETES_DIR}/tmp/kubeadm-*",
    f"*{TEMPORARY_SUFFIX}",
)


def _files() -> Iterator[str]:
    for directory, subdirectories, names in os.walk(paths.KUBERNETES_DIR):
        links = [name for name in subdirectories if os.path.islink(f"{directory}/{name}")]
        yield from (f"{directory}/{name}" for name in sorted([*names, *links]))


def remove(changes: Changes) -> None:
    found = list(_files())
    ours = [path for path in found if any(fnmatch.fnmatchcase(path, pattern) for pattern in _OURS)]
    # The next cluster's kubelet would run them.
    static_pods = [path for path in found if path not in ours and path.startswith(f"{paths.MANIFEST_DIR}/")]
    if static_pods:
        aside = f"{paths.REPLACED_DIR}/manifests"
        changes.do(f"move {', '.join(static_pods)} to {aside}", functools.partial(_set_aside, static_pods, aside))
    if paths.ENCRYPTION_CONFIG in ours:
        changes.do("keep the encryption keys, for the snapshots of etcd", ring.archive)
    if ours:
        changes.do(f"remove the node's files from {paths.KUBERNETES_DIR}", lambda: _delete(ours), paths.KUBERNETES_DIR)
    program.put(inputs.path(), None, changes)


def _set_aside(files: list[str], directory: str) -> None:
    make_directory(directory, 0o700)
    for path in files:
        name = os.path.relpath(path, paths.MANIFEST_DIR).replace("/", "-")
        shutil.move(path, f"{directory}/{time.strftime('%Y%m%dT%H%M%S')}-{name}")


def _delete(files: list[str]) -> None:
    # While this one is there, an interrupted reset still knows whose node this is.
    for path in sorted(files, key=lambda path: path == paths.KUBELET_KUBECONFIG):
        os.unlink(path)
    for directory, _, _ in os.walk(paths.KUBERNETES_DIR, topdown=False):
        if directory != paths.KUBERNETES_DIR:
            with contextlib.suppress(OSError):
                os.rmdir(directory)
