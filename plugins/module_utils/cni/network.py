"""The host's side of the bridge network: routes and masquerade, now and after a reboot."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import Any

from .. import paths
from ..api.client import Client
from ..cluster.describe import ROUTES_ANNOTATION
from ..system import systemd
from ..system.changes import Changes, File
from ..system.files import HEADER, read_text
from ..system.state import exclusive
from . import leftovers, masquerade, routes

# As cni_conflist names them by default.
BRIDGE, NETWORK_NAME = "cni0", "baremetal"
SERVICE = "baremetal-kube-network.service"
_UNIT = f"""{HEADER}\
[Unit]
Description=Pod routes and masquerade for Kubernetes
Wants=network-online.target
After=network-online.target nftables.service
# nftables.service flushes every table when it starts or reloads.
PartOf=nftables.service
ReloadPropagatedFrom=nftables.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft --file {masquerade.FILE}
ExecStart=ip -force -batch {routes.FILE}
ExecReload=nft --file {masquerade.FILE}
Restart=on-failure
RestartSec=2

[Install]
WantedBy=multi-user.target
"""
_NO_PEERS: Mapping[str, Any] = {"routes": [], "pending": []}


def converge(params: dict[str, Any], changes: Changes) -> None:
    """Without a `table`, the peers are unknown, and the routes on file are kept."""
    name, table = params["node_name"], params["table"]
    if table:
        routes.require_neighbours(table["routes"], name)
    text = routes.render(table, name) if table else read_text(routes.FILE) or routes.render(_NO_PEERS, name)
    subnets = params["masquerade"]
    with exclusive(changes.check_mode):
        leftovers.repair_bridge(BRIDGE, params["pod_cidrs"], changes)
        leftovers.release_leases(NETWORK_NAME, changes)
        _keep_network_managers_away(changes)

        changes.put(File(routes.FILE, text))
        wanted, present = routes.parse(text), routes.installed()
        if wanted != present:
            changes.do("set the routes to other nodes' pods", lambda: routes.apply(wanted, present))

        changes.put(File(masquerade.FILE, masquerade.render(subnets)))
        if not masquerade.in_force(subnets):
            changes.do("set the masquerade rules", masquerade.apply)

        rewritten = changes.put(File(f"{paths.UNIT_DIR}/{SERVICE}", _UNIT))
        unit = systemd.show(SERVICE)
        if rewritten or not unit.enabled or not unit.active:
            changes.do(f"enable {SERVICE}", lambda: systemd.systemctl("enable", "--now", SERVICE))

        if table and name in table["outdated"] + table["pending"]:
            changes.do("note the routes' version on the Node", lambda: _announce(name, table["version"]))


def _announce(name: str, version: str) -> None:
    patch = {"metadata": {"annotations": {ROUTES_ANNOTATION: version}}}
    Client.from_kubeconfig(paths.KUBELET_KUBECONFIG).merge_patch(f"/api/v1/nodes/{name}", patch)


def _keep_network_managers_away(changes: Changes) -> None:
    """Keep the host's network manager away from the bridge, and from routes that it did not set."""
    if os.path.isdir("/etc/NetworkManager"):
        text = f"[device-baremetal-kube]\nmatch-device=interface-name:={BRIDGE};interface-name:veth*\nmanaged=0\n"
        rewritten = changes.put(File("/etc/NetworkManager/conf.d/90-baremetal-kube.conf", text))
        # It decides when a device appears, so it must know before the first pod starts.
        if rewritten and systemd.show("NetworkManager").active:
            changes.do("reload NetworkManager's configuration", lambda: systemd.systemctl("reload", "NetworkManager"))
    if os.path.isdir("/run/systemd/netif/links") and systemd.show("systemd-networkd").active:
        changes.put(File("/etc/systemd/networkd.conf.d/90-baremetal-kube.conf", "[Network]\nManageForeignRoutes=no\n"))
