"""The host's side of the bridge network: masquerade, routes and the CNI configuration, now and after a reboot."""

from __future__ import annotations

import hashlib
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from .. import paths
from ..cni import follower, install, leftovers, masquerade, route_status, routes
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll
from ..system import program, service, systemd
from ..system.changes import Changes, File
from ..system.commands import attempt, run
from ..system.files import HEADER
from ..system.state import State, exclusive
from ..trial import peers
from .resource import Config, Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan

# As cni_conflist names them by default.
BRIDGE, NETWORK_NAME = "cni0", "baremetal"
SERVICE = "baremetal-kube-network"
UNIT = f"{paths.UNIT_DIR}/{SERVICE}.service"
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


class _OnBridge(Resource[Config]):
    role = "cni"
    finding = "routes"

    def is_in_turn(self, plan: NodePlan) -> bool:
        """On a node with no pods on its bridge, these come after the rollout."""
        return plan.cni.is_live

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return self.files


class Masquerade(_OnBridge[list[str]]):
    """Its configuration is the subnets whose traffic is masqueraded."""

    name, service = "masquerade", SERVICE
    awaited = "its masquerade rules"
    files = (UNIT, masquerade.FILE)

    def desired(self, node: Desired) -> list[str] | None:
        if not node.pod_cidrs:
            return None
        return node.spec.pod_subnets if node.spec.settings.cni_masquerade else []

    def converge(self, config: list[str], changes: Changes) -> None:
        with exclusive(changes.check_mode):
            changes.put(File(masquerade.FILE, masquerade.render(config)))
            if not masquerade.in_force(config):
                changes.do("set the masquerade rules", masquerade.apply)
            rewritten = changes.put(File(UNIT, _UNIT))
            unit = systemd.show(SERVICE)
            if rewritten or not unit.enabled or not unit.active:
                changes.do(f"enable {SERVICE}", lambda: systemd.systemctl("enable", "--now", SERVICE))

    def remove(self, changes: Changes) -> None:
        table = masquerade.TABLE.split()
        if attempt(["nft", "list", "table", *table]).returncode == 0:
            changes.do("remove the masquerade rules", lambda: run(["nft", "delete", "table", *table]))
        super().remove(changes)


@dataclass(frozen=True)
class RoutesConfig:
    pod_cidrs: list[str]
    # Whether the route to each Ready node must be there.
    needs_all: bool
    # How long a node with no conflist yet waits for the others to reach its pods, if it does.
    peers_timeout: int | None
    timeout: int


class Routes(_OnBridge[RoutesConfig]):
    name, service = "routes", route_status.SERVICE
    awaited = "its routes, and the other nodes to reach its pods (kube_ready_timeout)"
    files = (ROUTES_UNIT, ROUTES_PROGRAM)

    def desired(self, node: Desired) -> RoutesConfig | None:
        if not node.pod_cidrs:
            return None
        settings = node.spec.settings
        waits = node.plan.cni.needs_peers and not node.routes_only
        peers_timeout = settings.ready_timeout if waits else None
        return RoutesConfig(node.pod_cidrs, node.routes_only, peers_timeout, settings.service_timeout)

    def converge(self, config: RoutesConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            leftovers.repair_bridge(BRIDGE, config.pod_cidrs, changes)
            leftovers.release_leases(NETWORK_NAME, changes)
            _keep_network_managers_away(changes)
            _converge_follower(config.timeout, state, changes)
        if config.needs_all and not changes.check_mode:
            status = poll(route_status.require_following, "the routes (kube_service_timeout)", Deadline(config.timeout))
            if any(peer.ready and peer.cidr in status.missing for peer in status.peers):
                raise KubeError(f"kube_cni: bridge needs all nodes on one layer 2 network. {' '.join(status.gaps())}")
        for gap in (route_status.load() or route_status.Status()).gaps():
            changes.warn(gap)
        if config.peers_timeout and not (changes.check_mode or os.path.exists(paths.CNI_CONFLIST)):
            peers.await_routes(config.pod_cidrs, config.peers_timeout)

    def remove(self, changes: Changes) -> None:
        if routes.installed():
            changes.do("remove the routes to other nodes' pods", lambda: routes.apply({}))
        program.put(ROUTES_PROGRAM, None, changes)
        for path in (ROUTES_UNIT, routes.FILE):
            changes.put(File(path, None))


class Conflist(_OnBridge[dict[str, Any]]):
    """Its configuration is the options of its module."""

    name, module = "conflist", "cni_conflist"
    finding = file_finding = "conflist"
    files = (paths.CNI_CONFLIST,)

    def desired(self, node: Desired) -> dict[str, Any] | None:
        if not node.pod_cidrs:
            return None
        cni = node.plan.cni
        given = {"mtu": cni.mtu, "multicall_binary": cni.multicall_binary, "on_shadow": cni.on_shadow}
        found = {"pod_cidrs": node.pod_cidrs, "interface": node.spec.interface, "bin_dir": paths.CNI_BIN_DIR}
        return {**install.DEFAULTS, **given, **found}

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return [*self.files, *changed]

    def converge(self, config: dict[str, Any], changes: Changes) -> None:
        install.converge(config, changes)


def _converge_follower(timeout: float, state: State, changes: Changes) -> None:
    code = program.archive(follower.main)
    program.put(ROUTES_PROGRAM, code, changes)
    wanted = service.Service(
        name=route_status.SERVICE,
        files=[File(ROUTES_UNIT, _ROUTES_UNIT.format(start=program.exec_start(ROUTES_PROGRAM)))],
        inputs=hashlib.sha256(code).hexdigest(),
        inputs_file=ROUTES_PROGRAM,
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
