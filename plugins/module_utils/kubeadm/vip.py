"""Runs keepalived, which keeps the virtual IP on a control plane whose API server is ready."""

from __future__ import annotations

from typing import Any

from ..system import service
from ..system.changes import Changes
from ..system.state import exclusive
from ..transport import unpack_files

SERVICE = "baremetal-kube-vip"


def converge(params: dict[str, Any], changes: Changes) -> None:
    # keepalived has nothing to ask: it holds the address only once an API server is up, which kubeadm and
    # the nodes then prove by using it. It exits at once on settings that it cannot use.
    wanted = service.Service(
        name=SERVICE,
        files=unpack_files(params["files"]),
        check=lambda unit: None,
        timeout=params["timeout"],
        settle=1,
    )
    with exclusive(changes.check_mode) as state:
        service.converge(wanted, state, changes)
