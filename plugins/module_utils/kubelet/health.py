"""Checks the running kubelet without any credential: its command line and its health endpoint."""

from __future__ import annotations

from collections.abc import Sequence

from .. import paths
from ..errors import KubeError
from ..system import systemd
from ..system.http import require_healthy

HEALTHZ = "http://127.0.0.1:10248/healthz"
# A kubelet answers before its container manager has started, which can still end it.
SETTLE = 2.0
# These count only when a Node is first registered, so a change to them is no reason to restart.
_REGISTRATION_FLAGS = ("--node-labels=", "--register-with-taints=")


def runtime_flags(flags: Sequence[str]) -> list[str]:
    return [flag for flag in flags if not flag.startswith(_REGISTRATION_FLAGS)]


def require_alive() -> None:
    """Raise NotYet unless the kubelet calls itself healthy. Its Node stays Ready for a while after it has died."""
    require_healthy(HEALTHZ)


def check(unit: systemd.Unit, flags: Sequence[str]) -> None:
    """Raise NotYet while the kubelet does not answer, and KubeError if our flags are not the last word."""
    require_alive()
    running = systemd.command_line(unit.pid)
    in_force = {argument.partition("=")[0]: argument for argument in running}.values()
    wanted = [f"--config-dir={paths.KUBELET_DROP_IN_DIR}", *runtime_flags(flags)]
    lacking = [flag for flag in wanted if flag not in in_force]
    if running and lacking:
        raise KubeError(
            f"The running kubelet lacks {' '.join(lacking)}. Its command line is overridden in one of "
            f"{', '.join(unit.drop_ins)}. Remove that ExecStart, and give its flags in kube_kubelet_extra_args."
        )
