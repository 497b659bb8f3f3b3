"""Byte streams that end at a deadline, however slowly the other side sends."""

from __future__ import annotations

import io
import socket
import ssl
from collections.abc import Callable
from typing import Any, TypeVar

from ..errors import KubeError
from ..poller import Deadline

T = TypeVar("T")


class Failed(KubeError):
    """A request failed. `code` and `reason` are a gRPC server's status, and `cause` is the connection's failure."""

    def __init__(self, message: str, code: int | None = None, cause: Exception | None = None, reason: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.reason = reason
        self.cause = cause
        self.nothing_listens = isinstance(cause, ConnectionRefusedError)

    @property
    def is_about_certificate(self) -> bool:
        """Whether one side of the connection rejected the other's certificate."""
        reason = str(getattr(self.cause, "reason", ""))
        return isinstance(self.cause, ssl.SSLError) and ("CERTIFICATE" in reason or "UNKNOWN_CA" in reason)


class _Ended(ConnectionResetError):
    """The other side hung up without ending TLS, as many servers do."""


class Channel:
    """A TCP connection, with as much of a socket's interface as http.client uses."""

    def __init__(self, connection: socket.socket, deadline: Deadline) -> None:
        self._connection = connection
        self._deadline = deadline

    def _timed(self) -> socket.socket:
        remaining = self._deadline.remaining
        if not remaining:
            raise socket.timeout("timed out")
        self._connection.settimeout(remaining)
        return self._connection

    def sendall(self, data: bytes) -> None:
        self._timed().sendall(data)

    def recv(self, size: int) -> bytes:
        return self._timed().recv(size)

    def makefile(self, mode: str) -> io.BufferedReader:
        """Closing the reader ends the connection."""
        return io.BufferedReader(_Reader(self, self._connection))

    def close(self) -> None:
        """Do nothing: http.client calls this before it reads the body of a last reply."""


class TlsChannel(Channel):
    """TLS over another channel. Unlike an SSLSocket, it also works inside the TLS of a proxy."""

    def __init__(self, inner: Channel, context: ssl.SSLContext, server_name: str) -> None:
        super().__init__(inner._connection, inner._deadline)
        self._inner = inner
        self._incoming, self._outgoing = ssl.MemoryBIO(), ssl.MemoryBIO()
        self._tls = context.wrap_bio(self._incoming, self._outgoing, server_hostname=server_name)
        self._pump(self._tls.do_handshake)

    def _pump(self, operation: Callable[[], T]) -> T:
        while True:
            try:
                result = operation()
            except ssl.SSLWantReadError:
                self._flush()
                data = self._inner.recv(65536)
                if not data:
                    raise _Ended("the connection was closed") from None
                self._incoming.write(data)
            else:
                self._flush()
                return result

    def _flush(self) -> None:
        if self._outgoing.pending:
            self._inner.sendall(self._outgoing.read())

    def sendall(self, data: bytes) -> None:
        while data:
            data = data[self._pump(lambda: self._tls.write(data)) :]  # noqa: B023

    def recv(self, size: int) -> bytes:
        try:
            return self._pump(lambda: self._tls.read(size))
        except (ssl.SSLZeroReturnError, _Ended):
            return b""


class _Reader(io.RawIOBase):
    def __init__(self, channel: Channel, connection: socket.socket) -> None:
        self._channel = channel
        self._connection = connection

    def close(self) -> None:
        self._connection.close()
        super().close()

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._channel.recv(len(buffer))
        buffer[: len(data)] = data
        return len(data)


def connect(host: str, port: int, deadline: Deadline) -> socket.socket:
    """Connect to the first address that answers. A silent one uses only its share of the time."""
    addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    failure: OSError = socket.timeout("timed out")
    for index, (*_, address) in enumerate(addresses):
        share = max(deadline.remaining / (len(addresses) - index), 0.01)
        try:
            connection = socket.create_connection((str(address[0]), port), share)
        except OSError as error:
            failure = error
        else:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            _keep_alive(connection)
            return connection
    raise failure


def _keep_alive(connection: socket.socket) -> None:
    """A watch is silent for minutes, and so is one whose server lost power. Tell them apart within seconds."""
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    for name, value in (("TCP_KEEPIDLE", 5), ("TCP_KEEPINTVL", 2), ("TCP_KEEPCNT", 5)):
        # A controller may be a Mac.
        if hasattr(socket, name):
            connection.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), value)


def explain(error: Exception, deadline: Deadline) -> str:
    """Word the failure of a connection."""
    if isinstance(error, socket.timeout):
        return f"no complete answer within {deadline.seconds:.3g} s"
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted: {error.verify_message.rstrip('.')}"
    if isinstance(error, ssl.SSLError):
        return f"TLS failed: {error.reason or error}"
    # urllib, which opens file URLs, wraps its errors.
    return str(getattr(error, "strerror", None) or getattr(error, "reason", error)).strip()[:200]
