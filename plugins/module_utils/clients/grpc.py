"""Calls gRPC servers, over a Unix socket or TLS. Nodes have no gRPC library, and need no more than this."""

from __future__ import annotations

import contextlib
import itertools
import socket
import ssl
import struct
from collections.abc import Generator, Iterator, Mapping
from dataclasses import dataclass
from urllib.parse import unquote

from ..poller import Deadline
from ..system.network import host_port
from . import hpack
from .channel import Channel, Failed, TlsChannel, connect, explain
from .http2 import Exchange

MAX_REPLY_BYTES = 64 * 1024 * 1024
# The status codes that callers tell apart.
INVALID_ARGUMENT, NOT_FOUND, PERMISSION_DENIED, RESOURCE_EXHAUSTED = 3, 5, 7, 8
FAILED_PRECONDITION, UNIMPLEMENTED, UNAUTHENTICATED = 9, 12, 16

_PREFIX = struct.Struct(">BI")


@dataclass(frozen=True)
class TlsServer:
    host: str
    port: int
    context: ssl.SSLContext
    certified_name: str = ""


def call(
    server: str | TlsServer, method: str, message: bytes, timeout: float, metadata: Mapping[str, str] | None = None
) -> bytes:
    """Return the one reply message, or raise Failed. A server that is text is the path of a socket."""
    with contextlib.closing(_replies(server, method, message, Deadline(timeout), metadata or {})) as coming:
        replies = list(itertools.islice(coming, 2))
    if len(replies) != 1:
        raise Failed(f"{method} gave {'more than one' if replies else 'no'} reply")
    return replies[0]


def stream(server: str | TlsServer, method: str, message: bytes, timeout: float) -> Generator[bytes, None, None]:
    """Yield reply messages as they come. Each may take `timeout`, and the server waits while the caller works."""
    deadline = Deadline(timeout)
    with contextlib.closing(_replies(server, method, message, deadline, {})) as replies:
        for reply in replies:
            yield reply
            deadline.renew()


@contextlib.contextmanager
def _connected(server: str | TlsServer, deadline: Deadline) -> Iterator[Channel]:
    if isinstance(server, str):
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(deadline.remaining)
            connection.connect(server)
            yield Channel(connection, deadline)
    else:
        server.context.set_alpn_protocols(["h2"])
        with connect(server.host, server.port, deadline) as connection:
            yield TlsChannel(Channel(connection, deadline), server.context, server.certified_name or server.host)


def _headers(server: str | TlsServer, method: str) -> dict[str, str]:
    scheme, authority = "http", "localhost"
    if isinstance(server, TlsServer):
        scheme, authority = "https", host_port(server.certified_name or server.host, server.port)
    pseudo = {":method": "POST", ":scheme": scheme, ":path": method, ":authority": authority}
    return {**pseudo, "content-type": "application/grpc", "te": "trailers"}


def _replies(
    server: str | TlsServer, method: str, message: bytes, deadline: Deadline, metadata: Mapping[str, str]
) -> Generator[bytes, None, None]:
    pending = bytearray()
    try:
        with _connected(server, deadline) as channel:
            exchange = Exchange(channel)
            request = _PREFIX.pack(0, len(message)) + message
            for data in exchange.run({**_headers(server, method), **metadata}, request):
                _require_grpc(exchange.headers, method)
                pending += data
                yield from _whole_messages(pending, method)
    except (OSError, ValueError) as error:
        raise Failed(explain(error, deadline), cause=error) from None
    except hpack.Malformed as error:
        raise Failed(str(error)) from None
    _require_grpc(exchange.headers, method)
    _require_success(exchange.headers, method)
    if pending:
        raise Failed(f"the reply to {method} is incomplete")


def _whole_messages(pending: bytearray, method: str) -> Iterator[bytes]:
    """Take the messages that are complete out of `pending`."""
    while len(pending) >= _PREFIX.size:
        end = _PREFIX.size + _PREFIX.unpack_from(pending)[1]
        if end > MAX_REPLY_BYTES:
            raise Failed(f"the reply to {method} has more than {MAX_REPLY_BYTES} bytes")
        if len(pending) < end:
            return
        yield bytes(pending[_PREFIX.size : end])
        del pending[:end]


def _require_grpc(headers: Mapping[str, str], method: str) -> None:
    if not headers.get("content-type", "").startswith("application/grpc"):
        raise Failed(f"the reply to {method} is not gRPC, and has the HTTP status {headers.get(':status')}")


def _require_success(headers: Mapping[str, str], method: str) -> None:
    status = headers.get("grpc-status", "")
    if not (status.isascii() and status.isdigit() and len(status) < 4):
        raise Failed(f"the reply to {method} has no status")
    if int(status):
        reason = unquote(headers.get("grpc-message", "")) or f"status {status}"
        raise Failed(f"{method.rpartition('/')[2]} was refused: {reason}", int(status), reason=reason)
