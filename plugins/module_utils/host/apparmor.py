"""containerd confines pods with AppArmor only if it finds the parser when it starts, and is silent otherwise."""

from __future__ import annotations

import os

from ..system import systemd
from ..system.changes import Changes
from ..system.commands import which
from ..system.files import read_text

PARSER = "apparmor_parser"
_ENABLED, _INTERFACE = "/sys/module/apparmor/parameters/enabled", "/sys/kernel/security/apparmor"


def lacks_parser() -> bool:
    is_on = os.path.isdir(_INTERFACE) and (read_text(_ENABLED) or "").startswith("Y")
    return is_on and not which(PARSER)


def tell_containerd(changes: Changes) -> None:
    """Running containers outlive the restart."""
    if systemd.show("containerd").active:
        description = "restart containerd: it can now use AppArmor"
        changes.do(description, lambda: systemd.systemctl("restart", "containerd"), restarts=["containerd"])
