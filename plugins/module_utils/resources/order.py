"""Everything that the collection puts on a node, in the order in which it is put there."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .binaries import Binaries
from .containerd import Containerd
from .control_plane import ControlPlane
from .handover import BridgeRemoval, CiliumHost
from .host import Host
from .images import Images
from .kubelet import Kubelet, KubeletFlags
from .pod_network import Conflist, Masquerade, Routes
from .resource import Resource
from .upgrade import Upgrade
from .vip import VirtualIp

ORDER: tuple[Resource[Any], ...] = (
    Host(),
    Binaries(),
    Containerd(),
    Images(),
    KubeletFlags(),
    Upgrade(),
    Kubelet(),
    VirtualIp(),
    ControlPlane(),
    BridgeRemoval(),
    Masquerade(),
    Routes(),
    Conflist(),
    CiliumHost(),
)
BY_NAME = {resource.name: resource for resource in ORDER}


def roles_of(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(BY_NAME[name].role for name in names))
