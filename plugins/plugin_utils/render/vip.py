"""keepalived's files for the virtual IP. They are apart from any keepalived that the host already runs."""

from __future__ import annotations

from ipaddress import ip_address

from ...module_utils import paths
from ...module_utils.kubeadm.vip import SERVICE
from ...module_utils.names import family_of
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ...module_utils.system.http import host_port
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


def files(spec: NodeSpec) -> list[File]:
    """All members are equal, and one whose API server is not ready cannot hold the address."""
    vip = ip_address(str(spec.settings.api_vip))
    router_id = spec.settings.api_vip_router_id or int(vip) % 255 + 1
    health = f"https://{host_port(spec.ips[0], spec.settings.api_port)}/readyz"
    # Deprecated, so that the host's own connections never take it as their source.
    address = f"{vip}/128 preferred_lft 0" if family_of(str(vip)) == 6 else f"{vip}/32"
    config = f"""{HEADER}\
global_defs {{
  enable_script_security
  script_user nobody
  vrrp_version 3
}}
vrrp_script api_server {{
  script "/usr/bin/curl --disable --silent --fail --insecure --globoff --max-time 2 --output /dev/null {health}"
  interval 1
  timeout 3
  fall 3
  rise 1
  init_fail
}}
vrrp_instance kubernetes_api {{
  state BACKUP
  nopreempt
  interface {spec.interface}
  virtual_router_id {router_id}
  advert_int 1
  virtual_ipaddress {{
    {address}
  }}
  track_script {{
    api_server
  }}
}}
"""
    return [File(paths.KEEPALIVED_CONFIG, config), File(f"{paths.UNIT_DIR}/{SERVICE}.service", _UNIT)]
