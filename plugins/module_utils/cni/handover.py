"""Takes the bridge network off a host, for another CNI or for a reset."""

from __future__ import annotations

import os
from typing import Any

from .. import paths
from ..system import systemd
from ..system.changes import Changes, File
from ..system.commands import attempt, run
from ..system.state import exclusive
from . import masquerade, routes
from .network import SERVICE

_NETWORKD = "/etc/systemd/networkd.conf.d/91-baremetal-kube-cilium.conf"


def remove_bridge_network(changes: Changes) -> None:
    changes.put(File(paths.CNI_CONFLIST, None))
    unit = f"{paths.UNIT_DIR}/{SERVICE}"
    if os.path.exists(unit):
        changes.do(f"disable {SERVICE}", lambda: systemd.systemctl("disable", "--now", SERVICE))
    if present := routes.installed():
        changes.do("remove the routes to other nodes' pods", lambda: routes.apply({}, present))
    if attempt(["nft", "list", "table", *masquerade.TABLE.split()]).returncode == 0:
        changes.do("remove the masquerade rules", lambda: run(["nft", "delete", "table", *masquerade.TABLE.split()]))
    for path in (unit, routes.FILE, masquerade.FILE):
        changes.put(File(path, None))


def prepare_for_cilium(params: dict[str, Any], changes: Changes) -> None:
    with exclusive(changes.check_mode):
        if os.path.exists(paths.CNI_CONFLIST):
            changes.warn("Pods that started on the bridge network lose their peers. Restart them once Cilium runs.")
        remove_bridge_network(changes)
        # Cilium's init container drops the capability to write into a directory that root does not own.
        if os.path.isdir(paths.CNI_BIN_DIR) and os.stat(paths.CNI_BIN_DIR).st_uid != 0:
            changes.do(
                f"give {paths.CNI_BIN_DIR} to root", lambda: os.chown(paths.CNI_BIN_DIR, 0, 0), paths.CNI_BIN_DIR
            )
        if systemd.show("systemd-networkd").active:
            changes.put(File(_NETWORKD, "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n"))
