"""Keeps a node's routes to other nodes' pods, with no run. A unit runs this file.

It waits on a watch of the Nodes and on the kernel's notices, and so polls neither. While the API server is away, it
keeps the routes that it knew last.
"""

from __future__ import annotations

import contextlib
import os
import random
import select
import socket
import threading
from collections.abc import Callable

from .. import paths
from ..clients import kubeconfig
from ..clients.client import Client, Json
from ..cluster import describe
from ..errors import KubeError
from ..poller import Deadline
from ..system.files import write_text
from ..x509 import Certificate
from . import route_status, routes
from .routes import Peer

_NODES = "/api/v1/nodes"
# A page is parsed whole, and a Node may list fifty images.
_PAGE = 25
_WATCH_SECONDS = 300
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0
# RTMGRP_IPV4_IFADDR, _IPV4_ROUTE, _IPV6_IFADDR and _IPV6_ROUTE. IPv4 routes go with their address, and give no notice.
_KERNEL_NOTICES = 0x10 | 0x40 | 0x100 | 0x400


class Nodes:
    """The other nodes' pod CIDRs. `changed` is called whenever `peers` or `error` has a new value."""

    def __init__(self, kubeconfig_path: str, changed: Callable[[], object]) -> None:
        self._kubeconfig = kubeconfig_path
        self._changed = changed
        self.peers: dict[str, list[Peer]] | None = None
        self.error: str | None = None

    def follow(self) -> None:
        pause = _FIRST_PAUSE
        while True:
            steady = Deadline(_LONGEST_PAUSE)
            try:
                self._list_and_watch()
            except KubeError as error:
                if self.error != str(error):
                    print(error, flush=True)
                    self.error = str(error)
                    self._changed()
            pause = min(2 * pause, _LONGEST_PAUSE) if steady.remaining else _FIRST_PAUSE
            # All nodes lose an API server at the same moment, and should not all come back at one.
            Deadline(pause).pause(random.uniform(pause / 2, pause))

    def _list_and_watch(self) -> None:
        config = kubeconfig.load(self._kubeconfig)
        own = Certificate(config.client_certificate_pem).common_name.removeprefix("system:node:")
        client, peers = Client(config), {}
        for page in describe.pages(client, _NODES, {"limit": _PAGE}):
            peers.update({node["metadata"]["name"]: _read(client, node, own) for node in page["items"]})
            version = page["metadata"]["resourceVersion"]
        self.peers, self.error = peers, None
        self._changed()
        while True:
            soon = Deadline(1)
            # The kubelet renews its certificate.
            client = Client.from_kubeconfig(self._kubeconfig)
            for event in client.watch(_NODES, version, timeout=_WATCH_SECONDS):
                node = event["object"]
                version = node["metadata"]["resourceVersion"]
                if event["type"] != "BOOKMARK":
                    self._note(node["metadata"]["name"], [] if event["type"] == "DELETED" else _read(client, node, own))
            if soon.remaining:
                raise KubeError(f"{client.server} ends each watch at once.")

    def _note(self, name: str, found: list[Peer]) -> None:
        if self.peers is not None and self.peers.get(name, []) != found:
            # The other thread reads the table, so it is replaced and never changed.
            self.peers = {key: value for key, value in {**self.peers, name: found}.items() if value}
            self._changed()


def _read(client: Client, node: Json, own: str) -> list[Peer]:
    if node["metadata"]["name"] != own:
        return routes.of_node(node)
    if not describe.follows_routes(node):
        # The mark only informs runs. Routes must not wait on a webhook that refuses it.
        with contextlib.suppress(KubeError):
            mark = {describe.ROUTES_ANNOTATION: describe.FOLLOWED}
            client.merge_patch(f"{_NODES}/{own}", {"metadata": {"annotations": mark}})
    return []


def _keep(nodes: Nodes, wanted: routes.Routes, told: route_status.Status | None) -> route_status.Status | None:
    """Update the kernel, the file and the status from what is known, and update `wanted`."""
    known, error = nodes.peers, nodes.error
    peers = [peer for name in sorted(known or ()) for peer in (known or {})[name]]
    if known is not None:
        wanted.clear()
        wanted.update(routes.through(peers))
    status = route_status.Status(error, peers, routes.apply(wanted))
    try:
        if routes.on_file() != wanted:
            write_text(routes.FILE, routes.render(wanted))
    except KubeError as failure:
        # A full disk is no reason to let the routes go.
        print(failure, flush=True)
    if status == told or (known is None and not error):
        return told
    route_status.save(status)
    return status


def main() -> None:
    kernel = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW | socket.SOCK_NONBLOCK, socket.NETLINK_ROUTE)
    kernel.bind((0, _KERNEL_NOTICES))
    woken, waker = socket.socketpair()
    woken.setblocking(False)
    nodes = Nodes(paths.KUBELET_KUBECONFIG, lambda: waker.send(b"."))

    def follow() -> None:
        try:
            nodes.follow()
        except Exception as error:
            print(f"Cannot follow the Nodes: {error!r}", flush=True)
            # systemd starts the unit again.
            os._exit(1)

    stored = routes.on_file()
    wanted, status = routes.installed() if stored is None else stored, None
    threading.Thread(target=follow, daemon=True).start()
    while True:
        status = _keep(nodes, wanted, status)
        # Only the cluster's news can end this early, so a host whose routes churn costs little.
        select.select([woken], [], [], 0.5)
        select.select([woken, kernel], [], [])
        for source in (woken, kernel):
            # An overrun is an error too, and means the same as a notice.
            with contextlib.suppress(OSError):
                while source.recv(65536):
                    pass
