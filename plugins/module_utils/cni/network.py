"""The host's side of the bridge network: routes and masquerade, now and after a reboot."""

from __future__ import annotations

import hashlib
import os
from typing import Any

from .. import paths
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system import program, service, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER
from ..system.state import State, exclusive
from . import follower, leftovers, masquerade, route_status, routes

# As cni_conflist names them by default.
BRIDGE, NETWORK_NAME = "cni0", "baremetal"
SERVICE = "baremetal-kube-network.service"
UNIT = f"{paths.UNIT_DIR}/{SERVICE}"
ROUTES_UNIT = f"{paths.UNIT_DIR}/{route_status.SERVICE}.service"
# /var may be mounted later than the network comes up.
ROUTES_PROGRAM = f"{paths.CONFIG_DIR}/{route_status.SERVICE}.pyz"

_UNIT = f"""{HEADER}\
[Unit]
Description=Masquerade for Kubernetes pods
After=nftables.service
# nftables.service flushes every table when it starts or reloads.
PartOf=nftables.service
ReloadPropagatedFrom=nftables.service
StartLimitIntervalSec=0

[Service]
Type=oneshot
RemainAfterExit=yes
ExecStart=nft --file {masquerade.FILE}
ExecReload=nft --file {masquerade.FILE}
Restart=on-failure
RestartSec=2

[Install]
WantedBy=multi-user.target
"""

_ROUTES_UNIT = f"""{HEADER}\
[Unit]
Description=Routes to the pods of other Kubernetes nodes
After=network.target
StartLimitIntervalSec=0

[Service]
{{start}}
Environment=MALLOC_ARENA_MAX=1
RuntimeDirectory={route_status.SERVICE}
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
"""


def converge(params: dict[str, Any], changes: Changes) -> None:
    """With `routes_only`, nothing changes that would need a turn."""
    with exclusive(changes.check_mode) as state:
        leftovers.repair_bridge(BRIDGE, params["pod_cidrs"], changes)
        leftovers.release_leases(NETWORK_NAME, changes)
        _keep_network_managers_away(changes)
        if not params["routes_only"]:
            _converge_masquerade(params["masquerade"], changes)
        _converge_follower(params["timeout"], state, changes)
    if params["routes_only"] and not changes.check_mode:
        status = poll(route_status.require_following, "the routes (kube_service_timeout)", Deadline(params["timeout"]))
        if any(peer.ready and peer.cidr in status.missing for peer in status.peers):
            raise KubeError(f"kube_cni: bridge needs all nodes on one layer 2 network. {' '.join(status.gaps())}")
    for gap in (route_status.load() or route_status.Status()).gaps():
        changes.warn(gap)


def _converge_masquerade(subnets: list[str], changes: Changes) -> None:
    changes.put(File(masquerade.FILE, masquerade.render(subnets)))
    if not masquerade.in_force(subnets):
        changes.do("set the masquerade rules", masquerade.apply)
    rewritten = changes.put(File(UNIT, _UNIT))
    unit = systemd.show(SERVICE)
    if rewritten or not unit.enabled or not unit.active:
        changes.do(f"enable {SERVICE}", lambda: systemd.systemctl("enable", "--now", SERVICE))


def _converge_follower(timeout: float, state: State, changes: Changes) -> None:
    code = program.archive(follower.main)
    if not program.is_installed(ROUTES_PROGRAM, code):
        changes.do(f"install {ROUTES_PROGRAM}", lambda: program.install(ROUTES_PROGRAM, code), ROUTES_PROGRAM)
    wanted = service.Service(
        name=route_status.SERVICE,
        files=[File(ROUTES_UNIT, _ROUTES_UNIT.format(start=program.exec_start(ROUTES_PROGRAM)))],
        inputs=hashlib.sha256(code).hexdigest(),
        check=_require_working,
        timeout=timeout,
    )
    service.converge(wanted, state, changes)


def _require_working(unit: systemd.Unit) -> None:
    """An API server that is away is no fault of the unit, and no restart would mend it."""
    status = route_status.load()
    if not status:
        raise NotYet("it has not asked the cluster yet")
    wanted, present = routes.on_file() or {}, routes.installed()
    if {cidr for cidr, via in wanted.items() if present.get(cidr) != via} - set(status.missing):
        raise NotYet(f"the kernel lacks routes of {routes.FILE}")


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
