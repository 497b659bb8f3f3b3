"""Lets kubeadm ask a kubelet that does not listen on loopback.

kubeadm looks for it at the address in the cluster's KubeletConfiguration, which all nodes share.
"""

from __future__ import annotations

import contextlib
import http.server
import socketserver
import threading
from collections.abc import Iterator
from urllib.parse import urlsplit

from ..clients.http import require_healthy
from ..errors import KubeError
from ..poller import NotYet
from ..system.network import host_port
from . import health


class _Server(socketserver.TCPServer):
    allow_reuse_address = True


@contextlib.contextmanager
def to(address: str) -> Iterator[None]:
    """Answer at the usual health endpoint, within the block, as the kubelet at `address` does."""
    if health.serves_loopback(address):
        yield
        return
    usual = urlsplit(health.HEALTHZ)
    port = usual.port or 0

    class Relay(http.server.BaseHTTPRequestHandler):
        timeout = 5

        def do_GET(self) -> None:
            try:
                require_healthy(f"http://{host_port(address, port)}/healthz")
            except NotYet:
                self.send_response(http.HTTPStatus.SERVICE_UNAVAILABLE)
            else:
                self.send_response(http.HTTPStatus.OK)
            self.end_headers()

        def log_message(self, *_: object) -> None:
            """The module's output is Ansible's."""

    try:
        server = _Server((str(usual.hostname), port), Relay)
    except OSError as error:
        raise KubeError(f"Cannot listen on {usual.netloc}, where kubeadm looks for the kubelet: {error}") from None
    with server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield
        finally:
            server.shutdown()
