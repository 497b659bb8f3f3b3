"""The API servers that a node's haproxy knows. A run writes the first list, and a unit then follows the cluster."""

from __future__ import annotations

import re
from collections.abc import Iterable

from .. import paths
from ..system.files import HEADER, read_text

SERVICE = "baremetal-kube-balancer"
ENDPOINT = "127.0.0.1:6743"
FILE = f"{paths.CONFIG_DIR}/haproxy-servers.cfg"
# An API server that wants a credential for /readyz cannot say, and counts as ready. No credential goes with a check.
_READY = """\
backend ready
  option httpchk GET /readyz
  http-check expect rstatus ^(200|401|403)$
  default-server check check-ssl verify none inter 3s fastinter 1s fall 3 rise 1 on-marked-down shutdown-sessions
"""


def render(servers: Iterable[str]) -> str:
    """Each is host:port."""
    lines = "".join(f"  server api{number} {server}\n" for number, server in enumerate(sorted(set(servers)), 1))
    return f"{HEADER}{_READY}{lines}\nbackend any\n{lines}"


def on_file() -> set[str]:
    return set(re.findall(r"(?m)^  server \S+ (\S+)$", read_text(FILE) or ""))
