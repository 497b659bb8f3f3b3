"""One static pod's flags and volumes in a ClusterConfiguration, with those that its own patches add."""

from __future__ import annotations

import posixpath
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import KubeError
from ..documents.values import lookup
from ..spec import NodeSpec
from .kubeadm import Document, arguments_of

API_SERVER = "kube-apiserver"
# Where each component's settings are in the ClusterConfiguration.
SECTIONS = {
    "etcd": ("etcd", "local"),
    API_SERVER: ("apiServer",),
    "kube-controller-manager": ("controllerManager",),
    "kube-scheduler": ("scheduler",),
}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [item for item in value if isinstance(item, dict)] if isinstance(value, list) else []


def covers(directory: str, path: str) -> bool:
    return f"{path}/".startswith(f"{posixpath.normpath(directory).rstrip('/')}/")


@dataclass(frozen=True)
class Component:
    name: str
    spec: NodeSpec
    cluster: Document

    def _given(self, key: str) -> Any:
        return lookup(self.cluster, *SECTIONS[self.name], key)

    def _listed(self, key: str) -> list[dict[str, Any]]:
        given = self._given(key) or []
        if given != mappings(given):
            field = ".".join([*SECTIONS[self.name], key])
            raise KubeError(f"A kubeadm patch leaves {field} malformed. It is a list of mappings.")
        return mappings(given)

    def _set(self, key: str, value: Any) -> None:
        (section,) = SECTIONS[self.name]
        if not isinstance(self.cluster.get(section) or {}, dict):
            raise KubeError(f"A kubeadm patch leaves {section} malformed. It is a mapping.")
        self.cluster[section] = {**(self.cluster.get(section) or {}), key: value}

    @property
    def flags(self) -> dict[str, str]:
        """Flags look alike in each type of patch."""
        patched = re.findall(r"""(?<![\w-])--([\w-]+)=?([^\s"'\]]*)""", self.spec.standing.patches.get(self.name, ""))
        return {**{name: str(value) for name, value in arguments_of(self._given("extraArgs")).items()}, **dict(patched)}

    @property
    def mount_points(self) -> list[str]:
        patched = re.findall(r"""mountPath["']?: *["']?(/[^\s"',}]*)""", self.spec.standing.patches.get(self.name, ""))
        return [*(str(item.get("mountPath")) for item in mappings(self._given("extraVolumes"))), *patched]

    def has_other(self, flags: Mapping[str, str | None]) -> str | None:
        """Return the first of these flags to which a patch gives another value."""
        present = self.flags
        return next((name for name, value in flags.items() if present.get(name, value) != value), None)

    def offer(self, flags: Mapping[str, str]) -> None:
        """Add those that it does not have."""
        present, given = self.flags, self._given("extraArgs")
        new = {name: value for name, value in flags.items() if name not in present}
        if new and self.spec.row.kubeadm_api == "v1beta3":
            self._set("extraArgs", {**arguments_of(given), **new})
        elif new:
            added = [{"name": name, "value": value} for name, value in new.items()]
            self._set("extraArgs", [*self._listed("extraArgs"), *added])

    def mount(self, name: str, path: str, kind: str, read_only: bool = True) -> None:
        """Mount a path of the host at the same place, unless a patch has mounted something there."""
        if path not in map(posixpath.normpath, self.mount_points):
            volume = {"name": name, "hostPath": path, "mountPath": path, "readOnly": read_only, "pathType": kind}
            self._set("extraVolumes", [*self._listed("extraVolumes"), volume])
