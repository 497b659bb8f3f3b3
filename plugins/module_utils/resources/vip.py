"""keepalived, which keeps the virtual IP on the control plane whose API server is in the best state.

Its files are apart from any keepalived that the host already runs.
"""

from __future__ import annotations

import contextlib
import re
import socket
from dataclasses import dataclass
from ipaddress import ip_address
from typing import TYPE_CHECKING

from .. import paths
from ..poller import NotYet
from ..system import service, systemd
from ..system.changes import Changes, File
from ..system.files import HEADER, read_text
from ..system.network import host_port
from ..system.state import exclusive
from .resource import Resource

if TYPE_CHECKING:
    from ...plugin_utils.plan.desired import Desired
    from ...plugin_utils.spec import NodeSpec

SERVICE = "baremetal-kube-vip"
UNIT = f"{paths.UNIT_DIR}/{SERVICE}.service"
# EL's SELinux policy keeps keepalived from the API's port, but not the scripts in this directory.
CHECK = "/usr/libexec/keepalived/baremetal-kube-check"

_UNIT = f"""{HEADER}\
[Unit]
Description=Virtual IP of the Kubernetes API
Wants=network-online.target
After=network-online.target
StartLimitIntervalSec=0

[Service]
RuntimeDirectory={SERVICE}
ExecStart=keepalived --dont-fork --log-console --no-syslog --vrrp --use-file {paths.KEEPALIVED_CONFIG} \\
  --pid %t/{SERVICE}/main.pid --vrrp_pid %t/{SERVICE}/vrrp.pid
Restart=always
RestartSec=2

[Install]
WantedBy=multi-user.target
"""
_CHECK = """\
PATH=/usr/sbin:/usr/bin:/sbin:/bin

ask() { curl --disable --silent --insecure --globoff --noproxy '*' --output /dev/null "$@"; }
listens() { [ -n "$(ss --no-header --listening --tcp --numeric "sport = :$port")" ]; }

case $1 in
  ready) ask --fail --max-time 4 "https://$own/readyz" ;;
  listens) listens ;;
  may-hold) listens || ! ask --max-time 1 "https://$shared/readyz" ;;
  *) exit 2 ;;
esac
"""


@dataclass(frozen=True)
class VirtualIpConfig:
    files: list[File]
    address: str
    port: int
    timeout: int


class VirtualIp(Resource[VirtualIpConfig]):
    name, role, service = "virtual IP", "kubeadm", SERVICE
    awaited = "keepalived to start (kube_service_timeout)"
    files = (paths.KEEPALIVED_CONFIG, CHECK, UNIT)

    def programs(self, spec: NodeSpec) -> list[str]:
        return ["curl", "keepalived"] if holds_vip(spec) else []

    def desired(self, node: Desired) -> VirtualIpConfig | None:
        settings = node.spec.settings
        if not holds_vip(node.spec):
            return None
        files = render(node.spec, node.former_vip)
        return VirtualIpConfig(files, str(settings.api_vip), settings.api_port, settings.service_timeout)

    def converge(self, config: VirtualIpConfig, changes: Changes) -> None:
        wanted = service.Service(
            SERVICE, config.files, lambda unit: _check(unit, config.address, config.port), config.timeout, settle=1
        )
        with exclusive(changes.check_mode) as state:
            service.converge(wanted, state, changes)


def holds_vip(spec: NodeSpec) -> bool:
    return spec.control_plane and spec.settings.api_vip is not None


def router_id(spec: NodeSpec) -> int:
    return spec.settings.api_vip_router_id or int(ip_address(str(spec.settings.api_vip))) % 255 + 1


def instance_of(address: str, config: str) -> str:
    """Return the part of keepalived's configuration that holds an address, under a name for a former one."""
    bodies = re.findall(r"(?ms)^vrrp_instance \w+ (\{.*?^\}\n)", config)
    return next((f"vrrp_instance former {body}" for body in bodies if f" {address}/" in body), "")


def render(spec: NodeSpec, former: str = "") -> list[File]:
    """The address goes to a host whose API server is ready, else to one where it listens, else to any.

    Among equals it stays where it is. A host with no API server keeps out altogether while another answers at the
    address, so that it does no harm where it cannot hear the holder's advertisements.
    """
    vip, port = ip_address(str(spec.settings.api_vip)), spec.settings.api_port
    # Deprecated, so that the host's own connections never take it as their source.
    address = f"{vip}/128 preferred_lft 0" if vip.version == 6 else f"{vip}/32"
    config = f"""{HEADER}\
global_defs {{
  enable_script_security
  script_user nobody
  vrrp_version 3
}}
{_script("ready", 30)}{_script("listens", 20)}{_script("may-hold", 0)}\
vrrp_instance kubernetes_api {{
  state BACKUP
  priority 50
  interface {spec.interface}
  virtual_router_id {router_id(spec)}
  advert_int 1
  virtual_ipaddress {{
    {address}
  }}
  track_script {{
    ready
    listens
    may-hold
  }}
}}
"""
    values = {"address": vip, "port": port, "own": host_port(spec.ips[0], port), "shared": host_port(str(vip), port)}
    assignments = "".join(f"{name}='{value}'\n" for name, value in values.items())
    return [
        File(paths.KEEPALIVED_CONFIG, config + former),
        File(CHECK, f"#!/bin/sh\n{HEADER}{assignments}{_CHECK}", 0o755),
        File(UNIT, _UNIT),
    ]


def _script(name: str, weight: int) -> str:
    """While a script succeeds, its weight adds to the priority. One of weight 0 must succeed."""
    return f"""\
vrrp_script {name} {{
  script "{CHECK} {name}"
  weight {weight}
  interval 1
  timeout 6
  fall 2
  rise 1
}}
"""


def _check(unit: systemd.Unit, address: str, port: int) -> None:
    """While any keepalived runs, some host holds the address. One without an API server refuses the connection."""
    speaker = (read_text(f"/run/{SERVICE}/vrrp.pid") or "").strip()
    if not speaker or f"\nPPid:\t{unit.pid}\n" not in (read_text(f"/proc/{speaker}/status") or ""):
        raise NotYet("its VRRP process does not run")
    try:
        with contextlib.suppress(ConnectionRefusedError):
            socket.create_connection((address, port), timeout=1).close()
    except OSError as error:
        raise NotYet(f"no host answers for kube_api_vip {address}: {error}") from None
