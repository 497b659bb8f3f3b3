"""One HTTP/1.1 request on a connection of its own. It follows no redirect and reads no proxy variable."""

from __future__ import annotations

import base64
import contextlib
import http.client
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from urllib.parse import SplitResult, urlsplit

from ..poller import Deadline, NotYet
from . import proxy, tls
from .channel import Channel, Failed, TlsChannel, connect, explain

Reply = http.client.HTTPResponse

PORTS = {"http": 80, "https": 443, "socks5": 1080}
REASONS = http.client.responses


@dataclass(frozen=True)
class Route:
    """How a server is reached. Without a context, the system's authorities are trusted."""

    context: ssl.SSLContext | None = None
    certified_name: str = ""
    proxy_url: str = field(default="", repr=False)
    proxy_context: ssl.SSLContext | None = None


DIRECT = Route()


@contextlib.contextmanager
def failures(deadline: Deadline) -> Iterator[None]:
    """Raise Failed for what goes wrong with a connection in the block, as while a reply is read."""
    try:
        yield
    except http.client.IncompleteRead as error:
        raise Failed("the connection was closed in the middle of a reply", cause=error) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise Failed(explain(error, deadline), cause=error) from None


def request(
    method: str,
    url: str,
    deadline: Deadline,
    route: Route = DIRECT,
    headers: Mapping[str, str] | None = None,
    body: bytes | None = None,
) -> Reply:
    """Return the reply, whatever its status. The deadline holds for its body too. Closing it ends the connection."""
    with failures(deadline), contextlib.ExitStack() as unless_answered:
        site, via = urlsplit(url), urlsplit(route.proxy_url) if route.proxy_url else None
        host, port = _address(site)
        authority = site.netloc.rpartition("@")[2]
        target = (site.path or "/") + (f"?{site.query}" if site.query else "")
        headers = {"Host": authority, "User-Agent": "baremetal.kube", "Connection": "close", **(headers or {})}

        channel = Channel(unless_answered.enter_context(connect(*_address(via or site), deadline)), deadline)
        if via and via.scheme == "https":
            channel = TlsChannel(channel, route.proxy_context or tls.context(), via.hostname or "")
        if via and via.scheme != "socks5" and site.scheme == "http":
            # Most proxies open tunnels only to port 443.
            target, headers = f"http://{authority}{target}", {**headers, **proxy.login_header(via)}
        elif via:
            proxy.tunnel(channel, via, host, port)
        if site.scheme == "https":
            channel = TlsChannel(channel, route.context or tls.context(), route.certified_name or host)

        connection = http.client.HTTPConnection(host, port)
        connection.sock = channel
        connection.request(method, target, body, headers)
        reply = connection.getresponse()
        unless_answered.pop_all()
        return reply


def _address(url: SplitResult) -> tuple[str, int]:
    if url.scheme not in PORTS or not url.hostname:
        raise ValueError(f"a URL needs a host and one of the schemes {', '.join(PORTS)}")
    return url.hostname, url.port or PORTS[url.scheme]


def read(reply: Reply, limit: int) -> bytes | None:
    """Return the whole body, or None if it has more than `limit` bytes."""
    content = bytearray()
    while len(content) + (reply.length or 0) <= limit:
        if piece := reply.read(65536):
            content += piece
        elif reply.length:
            raise http.client.IncompleteRead(b"")
        else:
            return bytes(content)
    return None


def basic_authorization(username: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()


def require_healthy(url: str) -> None:
    """Raise NotYet unless the URL answers 200. No credential is sent, so the certificate is not checked."""
    try:
        with request("GET", url, Deadline(3), Route(tls.context(insecure=True))) as reply:
            if reply.status != 200:
                raise NotYet(f"{url}: {reply.reason}")
    except Failed as error:
        raise NotYet(f"{url}: {error}") from None
