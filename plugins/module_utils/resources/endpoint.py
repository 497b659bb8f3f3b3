"""A node's part in a move of the API's endpoint: first the name in the certificates, and then the kubeconfigs."""

from __future__ import annotations

import dataclasses
import functools
import os
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..clients import kubeconfig
from ..clients.client import Client
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import applied, serving_names
from ..kubeadm.command import Document
from ..kubelet import settling
from ..kubelet.health import require_alive
from ..model.change import Key
from ..model.observed import Place
from ..system import service, systemd
from ..system.changes import Changes
from ..system.files import read_text, write_text
from ..system.state import FORMER, MOVED, exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.plan.summary import NodePlan

_KUBECONFIGS = (paths.ADMIN_KUBECONFIG, f"{paths.KUBERNETES_DIR}/super-admin.conf", paths.KUBELET_KUBECONFIG)
_SERVER = r"""(?m)^( *"?server"?: *"?https://)([^\s",/]+)"""


@dataclass(frozen=True)
class EndpointNameConfig:
    name: str
    former_name: str
    place: Place
    documents: Sequence[Document]
    timeout: int


class EndpointName(Resource[EndpointNameConfig]):
    """It only adds a name, and restarts nothing. All control planes get it before the first node moves."""

    name, role = "endpoint name", "kubeadm"
    awaited = "the API server to serve its new certificate (kube_control_plane_timeout)"
    finding = "certificate"
    has_own_task = True

    def desired(self, node: Desired) -> EndpointNameConfig | None:
        return node.endpoint_name()

    def is_in_turn(self, plan: NodePlan) -> bool:
        return False

    def converge(self, config: EndpointNameConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            if not changes.check_mode:
                state.set(FORMER, sorted({*(state.get(FORMER) or ()), config.former_name}))
            if not serving_names.has(config.name):
                serving_names.require_signer(config.name)
                issue = functools.partial(serving_names.issue, config.documents)
                changes.do(f"add {config.name} to the API server's certificate", issue, *serving_names.FILES)
        if not changes.check_mode:
            describe.with_retries(lambda: applied.own_server(config.place, config.name).get("/version"), config.timeout)


@dataclass(frozen=True)
class EndpointConfig:
    # Each is host:port.
    wanted: str
    former: str | None
    # A control plane's kubelet that uses its own API server goes on doing so.
    own: str | None
    timeout: int


class Endpoint(Resource[EndpointConfig]):
    """A kubeconfig that leads somewhere else than to the cluster's endpoint is the operator's choice, and stays."""

    name, role = "endpoint", "kubeadm"
    awaited = "the new endpoint to answer, and the kubelet to restart (kube_service_timeout)"

    def desired(self, node: Desired) -> EndpointConfig | None:
        return node.endpoint()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return changed

    def converge(self, config: EndpointConfig, changes: Changes) -> None:
        with exclusive(changes.check_mode) as state:
            moved = state.get(MOVED) or []
            outdated = {*moved, config.former} - {config.wanted}
            servers = {path: found[2] for path in _KUBECONFIGS if (found := re.search(_SERVER, read_text(path) or ""))}
            if servers.get(paths.KUBELET_KUBECONFIG) == config.own:
                servers.pop(paths.KUBELET_KUBECONFIG, None)
            due = {path: server for path, server in servers.items() if server in outdated}
            if due and not changes.check_mode:
                _require_answer(config)
                state.set(MOVED, sorted({*moved, config.wanted}))
            for path, server in due.items():
                changes.do(
                    f"point {path} to {config.wanted}",
                    functools.partial(_move, path, config),
                    path,
                    keys=[Key(os.path.basename(path), server, config.wanted)],
                    restarts=["kubelet"] if path == paths.KUBELET_KUBECONFIG else [],
                )

    def remove(self, changes: Changes) -> None:
        """The kubeconfigs go with the node's other files."""


def _require_answer(config: EndpointConfig) -> None:
    """With the kubelet's credential, so that no other cluster passes."""
    own = dataclasses.replace(kubeconfig.load(paths.KUBELET_KUBECONFIG), server=f"https://{config.wanted}")
    try:
        describe.with_retries(lambda: Client(own).get(describe.KUBEADM_CONFIG, timeout=3), config.timeout)
    except KubeError as error:
        raise KubeError(
            f"This node cannot use the new endpoint {config.wanted}, and keeps the old one. {error}"
        ) from None


def _move(path: str, config: EndpointConfig) -> None:
    write_text(path, re.sub(_SERVER, rf"\g<1>{config.wanted}", read_text(path) or "", count=1), 0o600)
    if path == paths.KUBELET_KUBECONFIG:
        systemd.systemctl("restart", "kubelet")
        service.verify("kubelet", lambda unit: require_alive(), config.timeout, settling.WHOLE)
