"""haproxy on a node's loopback, through which it reaches every API server, and the unit that keeps its list."""

from __future__ import annotations

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from .. import paths
from ..balancer import follower, servers
from ..poller import NotYet
from ..system import program, service, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER
from ..system.network import is_listening
from ..system.state import exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.spec import NodeSpec

PORT = int(servers.ENDPOINT.rpartition(":")[2])
_CONFIG, _UNIT = f"{paths.CONFIG_DIR}/haproxy.cfg", f"{paths.UNIT_DIR}/{servers.SERVICE}.service"
_FOLLOWER = f"{servers.SERVICE}-follower"
_FOLLOWER_UNIT, _PROGRAM = f"{paths.UNIT_DIR}/{_FOLLOWER}.service", f"{paths.CONFIG_DIR}/{_FOLLOWER}.pyz"

_CONFIG_TEXT = f"""{HEADER}\
global
  maxconn 400
  nbthread 1
  user haproxy
  group haproxy
  # After a reload, the old process checks no server, and would keep its connections to a dead one.
  hard-stop-after 30s

defaults
  mode tcp
  option redispatch 1
  retries 5
  timeout connect 2s
  timeout check 4s
  # A watch, or a followed log, may be silent for long.
  timeout client 12h
  timeout server 12h

frontend api
  bind {servers.ENDPOINT}
  use_backend any if {{ nbsrv(ready) eq 0 }}
  default_backend ready
"""


def _unit(title: str, lines: str) -> str:
    return (
        f"{HEADER}[Unit]\nDescription={title}\nAfter=network.target\nBefore=kubelet.service\nStartLimitIntervalSec=0\n\n"
        f"[Service]\n{lines}\nRestart=always\nRestartSec=2\n\n[Install]\nWantedBy=multi-user.target\n"
    )


@dataclass(frozen=True)
class BalancerConfig:
    # The API servers that the run knows of, and where to begin if it knows of none.
    servers: list[str]
    first: list[str]
    timeout: int


class Balancer(Resource[BalancerConfig]):
    name, role, service = "local balancer", "kubelet", servers.SERVICE
    awaited = "haproxy to start (kube_service_timeout)"
    files = (_CONFIG, _UNIT, servers.FILE)

    def programs(self, spec: NodeSpec) -> list[str]:
        return ["haproxy"] if spec.endpoint == servers.ENDPOINT else []

    def desired(self, node: Desired) -> BalancerConfig | None:
        return node.balancer()

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        """A list that the follower has changed meanwhile is not to be put back."""
        return changed

    def converge(self, config: BalancerConfig, changes: Changes) -> None:
        # Through env, it does not get the SELinux domain of the distribution's service, which may not use these ports.
        start = f"/usr/bin/env haproxy -Ws -f {_CONFIG} -f {servers.FILE}"
        lines = f"Type=notify\nExecStart={start}\nExecReload=kill -USR2 $MAINPID\nKillMode=mixed\nSuccessExitStatus=143"
        files = [File(_CONFIG, _CONFIG_TEXT), File(_UNIT, _unit("This node's balancer of the Kubernetes API", lines))]
        with exclusive(changes.check_mode) as state:
            present, reason = servers.on_file(), None
            if not present or set(config.servers) - present:
                changes.put(File(servers.FILE, servers.render({*present, *config.servers} or config.first)))
                reason = "it lacks an API server"
            service.converge(service.Service(servers.SERVICE, files, _listens, config.timeout), state, changes, reason)


def _listens(unit: systemd.Unit) -> None:
    if not is_listening(PORT):
        raise NotYet(f"nothing listens on {servers.ENDPOINT}")


class BalancerFollower(Resource[int]):
    """Its configuration is its time limit."""

    name, role, service = "balancer follower", "kubelet", _FOLLOWER
    awaited = "the unit that follows the control planes to start (kube_service_timeout)"
    files = (_FOLLOWER_UNIT, _PROGRAM)

    def desired(self, node: Desired) -> int | None:
        return node.spec.settings.service_timeout if node.spec.endpoint == servers.ENDPOINT else None

    def kept(self, node: Desired, changed: Sequence[str]) -> Iterable[str]:
        return self.files if changed else ()

    def converge(self, config: int, changes: Changes) -> None:
        code = program.archive(follower.main)
        text = _unit("Keep this node's balancer on the cluster's control planes", program.exec_start(_PROGRAM))
        wanted = service.Service(
            _FOLLOWER,
            [File(_FOLLOWER_UNIT, text)],
            lambda unit: None,
            config,
            inputs=hashlib.sha256(code).hexdigest(),
            inputs_file=_PROGRAM,
            settle=0.5,
        )
        with exclusive(changes.check_mode) as state:
            program.put(_PROGRAM, code, changes)
            service.converge(wanted, state, changes)

    def remove(self, changes: Changes) -> None:
        program.put(_PROGRAM, None, changes)
        changes.put(File(_FOLLOWER_UNIT, None))
