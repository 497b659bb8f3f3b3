"""Checks the running kubelet without any credential: its command line and its health endpoint."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence
from ipaddress import ip_address
from urllib.parse import urlsplit

from .. import paths
from ..clients.http import require_healthy
from ..errors import KubeError
from ..poller import NotYet
from ..system import systemd
from ..system.files import read_text
from ..system.network import host_port

HEALTHZ = "http://127.0.0.1:10248/healthz"
# These count only when a Node is first registered, so a change to them is no reason to restart.
_REGISTRATION_FLAGS = ("--node-labels=", "--register-with-taints=")
_LISTEN = "0A"


def runtime_flags(flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if not flag.startswith(_REGISTRATION_FLAGS)]


def require_alive() -> None:
    """Raise NotYet unless the kubelet calls itself healthy. Its Node stays Ready for a while after it has died."""
    try:
        require_healthy(HEALTHZ)
    except NotYet:
        # healthzBindAddress may come from any of several files or a flag, and the kernel knows which one won.
        port = urlsplit(HEALTHZ).port or 0
        elsewhere = next((address for address in _listeners(port) if not serves_loopback(address)), None)
        if not elsewhere:
            raise
        require_healthy(f"http://{host_port(elsewhere, port)}/healthz")


def serves_loopback(address: str) -> bool:
    """Whether a kubelet with this healthzBindAddress answers at HEALTHZ."""
    return address in ("", "127.0.0.1", "0.0.0.0", "::")


def _listeners(port: int) -> Iterator[str]:
    for table in ("tcp", "tcp6"):
        for row in (read_text(f"/proc/net/{table}") or "").splitlines()[1:]:
            _, local, _, state, *_ = row.split()
            address, _, own_port = local.partition(":")
            if state == _LISTEN and int(own_port, 16) == port:
                words = [int(address[start : start + 8], 16) for start in range(0, len(address), 8)]
                yield str(ip_address(struct.pack(f"={len(words)}I", *words)))


def check(unit: systemd.Unit, flags: Sequence[str]) -> None:
    """Raise NotYet while the kubelet does not answer, and KubeError if our flags are not the last word."""
    require_alive()
    running = systemd.command_line(unit.pid)
    in_force = {argument.partition("=")[0]: argument for argument in running}.values()
    wanted = [f"--config-dir={paths.KUBELET_DROP_IN_DIR}", *runtime_flags(flags)]
    lacking = [flag for flag in wanted if flag not in in_force]
    if running and lacking:
        raise KubeError(
            f"The running kubelet lacks {' '.join(lacking)}.\nIts command line is overridden in one of "
            f"{', '.join(unit.drop_ins)}. Remove that ExecStart, and give its flags in kube_kubelet_extra_args."
        )
