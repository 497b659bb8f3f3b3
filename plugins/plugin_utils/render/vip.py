"""keepalived's files for the virtual IP. They are apart from any keepalived that the host already runs."""

from __future__ import annotations

from ipaddress import ip_address

from ...module_utils import paths
from ...module_utils.kubeadm.vip import CHECK, SERVICE, UNIT
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ...module_utils.system.network import host_port
from ..spec import NodeSpec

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


def files(spec: NodeSpec) -> list[File]:
    """The address goes to a host whose API server is ready, else to one where it listens, else to any.

    Among equals it stays where it is. A host with no API server keeps out altogether while another answers at the
    address, so that it does no harm where it cannot hear the holder's advertisements.
    """
    vip, port = ip_address(str(spec.settings.api_vip)), spec.settings.api_port
    router_id = spec.settings.api_vip_router_id or int(vip) % 255 + 1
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
  virtual_router_id {router_id}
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
        File(paths.KEEPALIVED_CONFIG, config),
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
