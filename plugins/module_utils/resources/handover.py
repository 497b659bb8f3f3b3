"""Takes the bridge network off a host, for another CNI."""

from __future__ import annotations

import glob
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..cni.conflist import LOADED_SUFFIXES
from ..errors import KubeError
from ..system import network, systemd
from ..system.changes import Changes, File
from ..system.commands import run
from ..system.state import exclusive
from .pod_network import BRIDGE, Conflist, Masquerade, Routes
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan

_BRIDGE_NETWORK = (Conflist(), Routes(), Masquerade())
_NETWORKD = "/etc/systemd/networkd.conf.d/91-baremetal-kube-cilium.conf"


@dataclass(frozen=True)
class Handover:
    cni: str
    # Whether the plan refuses to leave the node without a pod network.
    needs_successor: bool


class BridgeRemoval(Resource[Handover]):
    name, role = "bridge network", "cni"
    awaited = "the bridge network to stop"

    def desired(self, node: Desired) -> Handover | None:
        cni = node.plan.cni
        return _handover(node) if cni.mode == "external" and cni.leaves_bridge else None

    def is_in_turn(self, plan: NodePlan) -> bool:
        return plan.cni.leaves_bridge

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return [path for resource in _BRIDGE_NETWORK for path in resource.files]

    def predict(self, config: Handover, changes: Changes) -> None:
        others = [path for end in LOADED_SUFFIXES for path in glob.glob(f"{paths.CNI_CONF_DIR}/*{end}")]
        if config.needs_successor and others == [paths.CNI_CONFLIST]:
            raise KubeError(
                f"kube_cni: {config.cni} would leave this node without a pod network, as {paths.CNI_CONF_DIR} has only "
                "the bridge's. Install Cilium first, or accept the outage for one run with kube_trial_skip: address."
            )
        self.converge(config, changes)

    def converge(self, config: Handover, changes: Changes) -> None:
        with exclusive(changes.check_mode):
            if os.path.exists(paths.CNI_CONFLIST):
                changes.warn("Pods that started on the bridge network lose their peers. Restart them once Cilium runs.")
            for resource in _BRIDGE_NETWORK:
                resource.stop(changes)
                resource.remove(changes)
            # Another CNI may have a bridge of the same name.
            if config.cni == "cilium":
                _remove_unused_bridge(changes)
                _prepare_for_cilium(changes)


class CiliumHost(BridgeRemoval):
    name, role = "Cilium", "cilium_node"

    def desired(self, node: Desired) -> Handover | None:
        return _handover(node) if node.plan.cni.mode == "cilium" else None


def _handover(node: Desired) -> Handover:
    return Handover(node.plan.cni.mode, "address" not in node.spec.settings.trial_skip)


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
