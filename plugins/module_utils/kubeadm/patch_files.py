"""The files in kubeadm's `patches.directory`. kubeadm stores them nowhere, so each of its commands is told again."""

from __future__ import annotations

import os
from collections.abc import Mapping
from dataclasses import dataclass

from ..system.files import read_text, write_text
from ..system.state import digest

KUBELET = "kubelet"
# For each part of a node, how the names of its patches begin.
_TARGETS = {
    "etcd": "etcd",
    "kube-apiserver": "kube-apiserver",
    "kube-controller-manager": "kube-controller-manager",
    "kube-scheduler": "kube-scheduler",
    "coredns": "corednsdeployment",
    KUBELET: "kubeletconfiguration",
}
NONE = digest({})


def is_patch(name: str) -> bool:
    return name.startswith(tuple(_TARGETS.values())) and name.endswith((".yaml", ".json"))


def read(directory: str) -> dict[str, str] | None:
    """Return the text of each file that kubeadm would apply, by its name; None if there is no such directory."""
    if not os.path.isdir(directory):
        return None
    paths = {name: os.path.join(directory, name) for name in sorted(os.listdir(directory)) if is_patch(name)}
    return {name: read_text(path) or "" for name, path in paths.items() if os.path.isfile(path)}


def of_part(files: Mapping[str, str], part: str) -> dict[str, str]:
    return {name: text for name, text in files.items() if name.startswith(_TARGETS[part])}


def digests(files: Mapping[str, str]) -> dict[str, str]:
    return {part: digest(of_part(files, part)) for part in _TARGETS}


@dataclass(frozen=True)
class Patches:
    """`files` are given where the collection fills the directory. They act only when kubeadm runs."""

    directory: str | None
    files: dict[str, str] | None = None

    def digests(self) -> dict[str, str]:
        return digests(self.files or (read(self.directory) if self.directory else None) or {})

    def place(self) -> None:
        if self.directory and self.files:
            for name in (read(self.directory) or {}).keys() - self.files.keys():
                os.unlink(f"{self.directory}/{name}")
            for name, text in self.files.items():
                write_text(f"{self.directory}/{name}", text, 0o600)
