"""Everything that the collection puts on a node, in the order in which it is put there."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from .balancer import Balancer, BalancerFollower
from .binaries import Binaries
from .containerd import Containerd
from .control_plane import ControlPlane
from .endpoint import Endpoint, EndpointName
from .handover import BridgeRemoval, CiliumHost
from .host import Host
from .images import Images
from .kubelet import Kubelet, KubeletFlags
from .pod_network import Conflist, Masquerade, Routes
from .resource import Resource
from .timers import Timers
from .upgrade import Upgrade
from .vip import VirtualIp

ORDER: tuple[Resource[Any], ...] = (
    Host(),
    Binaries(),
    Containerd(),
    Images(),
    KubeletFlags(),
    Balancer(),
    BalancerFollower(),
    Upgrade(),
    Kubelet(),
    EndpointName(),
    VirtualIp(),
    Endpoint(),
    ControlPlane(),
    Timers(),
    BridgeRemoval(),
    Masquerade(),
    Routes(),
    Conflist(),
    CiliumHost(),
)
BY_NAME = {resource.name: resource for resource in ORDER}


def roles_of(names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(BY_NAME[name].role for name in names))
