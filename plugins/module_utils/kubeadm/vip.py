"""Runs keepalived, which keeps the virtual IP on the control plane whose API server is in the best state."""

from __future__ import annotations

import contextlib
import socket
from typing import Any

from .. import paths
from ..poller import NotYet
from ..system import environment, service, systemd
from ..system.changes import Changes
from ..system.files import read_text
from ..system.state import exclusive
from ..transport import unpack_files

SERVICE = "baremetal-kube-vip"
UNIT = f"{paths.UNIT_DIR}/{SERVICE}.service"
# EL's SELinux policy keeps keepalived from the API's port, but not the scripts in this directory.
CHECK = "/usr/libexec/keepalived/baremetal-kube-check"
FILES = (paths.KEEPALIVED_CONFIG, CHECK, UNIT)


def converge(params: dict[str, Any], changes: Changes) -> None:
    files = unpack_files(params["files"])
    values = environment.variables(next(file.content or "" for file in files if file.path == CHECK))
    wanted = service.Service(
        name=SERVICE,
        files=files,
        check=lambda unit: _check(unit, values["address"], int(values["port"])),
        timeout=params["timeout"],
        settle=1,
    )
    with exclusive(changes.check_mode) as state:
        service.converge(wanted, state, changes)


def _check(unit: systemd.Unit, address: str, port: int) -> None:
    """While any keepalived runs, some host holds the address. One without an API server refuses the connection."""
    speaker = (read_text(f"/run/{SERVICE}/vrrp.pid") or "").strip()
    if not speaker or f"\nPPid:\t{unit.pid}\n" not in (read_text(f"/proc/{speaker}/status") or ""):
        raise NotYet("its VRRP process does not run")
    try:
        with contextlib.suppress(ConnectionRefusedError):
            socket.create_connection((address, port), timeout=1).close()
    except OSError as error:
        raise NotYet(f"no host answers for kube_api_vip {address}: {error}") from None
