"""Keeps a node's balancer on the control planes that the cluster has. While the API is away, the list stays."""

from __future__ import annotations

import contextlib
import random

from .. import paths
from ..clients.client import Client, Json
from ..cluster import describe
from ..errors import KubeError
from ..host import running
from ..poller import Deadline
from ..system import systemd
from ..system.files import write_text
from ..system.network import host_port
from . import servers

_NODES = "/api/v1/nodes"
_CONTROL_PLANES = {"labelSelector": describe.CONTROL_PLANE_LABEL}


def main() -> None:
    told = None
    while True:
        try:
            _follow()
        except KubeError as error:
            if told != str(error):
                print(told := str(error), flush=True)
        # All nodes lose an API server at the same moment, and should not all come back at one.
        Deadline(3).pause(random.uniform(1, 3))


def _follow() -> None:
    client = Client.from_kubeconfig(paths.KUBELET_KUBECONFIG)
    subsets = client.get("/api/v1/namespaces/default/endpoints/kubernetes").get("subsets")
    if not subsets:
        return
    listed = client.get(_NODES, _CONTROL_PLANES)
    nodes, port = {node["metadata"]["name"]: node for node in listed["items"]}, subsets[0]["ports"][0]["port"]
    _keep(list(nodes.values()), port)
    with contextlib.closing(
        client.watch(_NODES, listed["metadata"]["resourceVersion"], _CONTROL_PLANES, 300)
    ) as events:
        for event in (event for event in events if event["type"] != "BOOKMARK"):
            nodes[event["object"]["metadata"]["name"]] = {} if event["type"] == "DELETED" else event["object"]
            _keep(list(nodes.values()), port)


def _keep(nodes: list[Json], port: int) -> None:
    wanted = {host_port(ip, port) for node in nodes for ip in describe.internal_ips(node)[:1]}
    # A control plane gets its label only at the end of its init, which goes through this balancer.
    if own := running.api_server():
        wanted.add(host_port(own["address"], own["port"]))
    if wanted and wanted != servers.on_file():
        write_text(servers.FILE, servers.render(wanted))
        systemd.systemctl("try-reload-or-restart", servers.SERVICE)
        print(f"The API servers are {', '.join(sorted(wanted))}", flush=True)
