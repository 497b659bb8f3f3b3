"""Takes the bridge network off a host, for another CNI or for a reset."""

from __future__ import annotations

import functools
import glob
import os
from typing import Any

from .. import paths
from ..errors import KubeError
from ..system import network, systemd
from ..system.changes import Changes, File
from ..system.commands import attempt, run
from ..system.state import exclusive
from . import masquerade, routes
from .conflist import LOADED_SUFFIXES
from .network import BRIDGE, ROUTES_PROGRAM, ROUTES_UNIT, UNIT

_NETWORKD = "/etc/systemd/networkd.conf.d/91-baremetal-kube-cilium.conf"


def remove_bridge_network(changes: Changes) -> None:
    changes.put(File(paths.CNI_CONFLIST, None))
    for name in map(os.path.basename, filter(os.path.exists, (UNIT, ROUTES_UNIT))):
        changes.do(f"disable {name}", functools.partial(systemd.systemctl, "disable", "--now", name))
    if routes.installed():
        changes.do("remove the routes to other nodes' pods", lambda: routes.apply({}))
    if attempt(["nft", "list", "table", *masquerade.TABLE.split()]).returncode == 0:
        changes.do("remove the masquerade rules", lambda: run(["nft", "delete", "table", *masquerade.TABLE.split()]))
    if os.path.exists(ROUTES_PROGRAM):
        changes.do(f"remove {ROUTES_PROGRAM}", lambda: os.unlink(ROUTES_PROGRAM), ROUTES_PROGRAM)
    for path in (UNIT, ROUTES_UNIT, routes.FILE, masquerade.FILE):
        changes.put(File(path, None))


def hand_over(params: dict[str, Any], changes: Changes) -> None:
    """With `needs_successor`, the node is not left without a pod network."""
    others = [path for end in LOADED_SUFFIXES for path in glob.glob(f"{paths.CNI_CONF_DIR}/*{end}")]
    if params.get("needs_successor") and others == [paths.CNI_CONFLIST]:
        raise KubeError(
            f"kube_cni: {params['cni']} would leave this node without a pod network, as {paths.CNI_CONF_DIR} has only "
            "the bridge's. Install Cilium first, or accept the outage for one run with kube_trial_skip: address."
        )
    with exclusive(changes.check_mode):
        if os.path.exists(paths.CNI_CONFLIST):
            changes.warn("Pods that started on the bridge network lose their peers. Restart them once Cilium runs.")
        remove_bridge_network(changes)
        # Another CNI may have a bridge of the same name.
        if params["cni"] == "cilium":
            _remove_unused_bridge(changes)
            _prepare_for_cilium(changes)


def _remove_unused_bridge(changes: Changes) -> None:
    """Its address and its route would take the traffic of Cilium's pods in the same CIDR."""
    if any(link["ifname"] == BRIDGE for link in network.ip_json("link", "show", "type", "bridge")):
        if network.ip_json("link", "show", "master", BRIDGE):
            changes.warn(f"Pods are still on the bridge {BRIDGE}. Restart them, and run again to remove it.")
        else:
            changes.do(f"remove the bridge {BRIDGE}", lambda: run(["ip", "link", "delete", BRIDGE]))


def _prepare_for_cilium(changes: Changes) -> None:
    # Cilium's init container drops the capability to write into a directory that root does not own.
    if os.path.isdir(paths.CNI_BIN_DIR) and os.stat(paths.CNI_BIN_DIR).st_uid != 0:
        changes.do(f"give {paths.CNI_BIN_DIR} to root", lambda: os.chown(paths.CNI_BIN_DIR, 0, 0), paths.CNI_BIN_DIR)
    if systemd.show("systemd-networkd").active:
        changes.put(File(_NETWORKD, "[Network]\nManageForeignRoutes=no\nManageForeignRoutingPolicyRules=no\n"))
