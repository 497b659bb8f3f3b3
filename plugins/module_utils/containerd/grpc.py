"""One unary gRPC call over a Unix socket. Nodes have no gRPC library, and need no more than this."""

from __future__ import annotations

import socket
import struct
from collections import defaultdict
from typing import IO, Any

from ..errors import KubeError
from ..poller import Deadline

MAX_REPLY_BYTES = 64 * 1024 * 1024

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
_END_STREAM = _ACKNOWLEDGE = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SIZE = 4
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10
_MALFORMED = "containerd's reply is not the protobuf message that CRI defines"


class CallFailed(KubeError):
    """The server gave no reply message, or one that cannot be read."""


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _request(method: str, message: bytes) -> bytes:
    headers = {
        ":method": "POST",
        ":scheme": "http",
        ":path": method,
        ":authority": "localhost",
        "content-type": "application/grpc",
        "te": "trailers",
    }
    # HPACK literals without indexing; each name and value is shorter than 127 bytes.
    block = b"".join(bytes([0, len(k), *k.encode(), len(v), *v.encode()]) for k, v in headers.items())
    return b"".join(
        [
            _PREFACE,
            _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, MAX_REPLY_BYTES)),
            _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", MAX_REPLY_BYTES)),
            _frame(_HEADERS, _END_HEADERS, 1, block),
            _frame(_DATA, _END_STREAM, 1, struct.pack(">BI", 0, len(message)) + message),
        ]
    )


def _exactly(stream: IO[bytes], size: int) -> bytes:
    data = stream.read(size)
    if len(data) < size:
        raise CallFailed("the connection was closed")
    return data


def call(path: str, method: str, message: bytes, timeout: float) -> bytes:
    """Return the reply message, or raise CallFailed."""
    body, deadline = bytearray(), Deadline(timeout)
    try:
        with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as stream:
            connection.settimeout(timeout)
            connection.connect(path)
            connection.sendall(_request(method, message))
            while True:
                size = int.from_bytes(_exactly(stream, 3), "big")
                kind, flags, _ = struct.unpack(">BBI", _exactly(stream, 6))
                payload = _exactly(stream, size)
                if kind == _SETTINGS and not flags & _ACKNOWLEDGE:
                    connection.sendall(_frame(_SETTINGS, _ACKNOWLEDGE, 0))
                if kind == _DATA:
                    body += payload
                if max(len(body), 5 + int.from_bytes(body[1:5], "big")) > MAX_REPLY_BYTES:
                    raise CallFailed(f"the reply to {method} has more than {MAX_REPLY_BYTES} bytes")
                if kind in (_RESET, _GO_AWAY) or (kind in (_DATA, _HEADERS) and flags & _END_STREAM):
                    break
                if not deadline.remaining:
                    raise CallFailed("timed out")
    except OSError as error:
        raise CallFailed(error.strerror or str(error)) from error
    if len(body) < 5 or len(body) - 5 != int.from_bytes(body[1:5], "big"):
        raise CallFailed(f"{method} was refused")
    return bytes(body[5:])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise CallFailed(_MALFORMED)


def fields(message: bytes) -> defaultdict[int, list[Any]]:
    """Split a protobuf message into its values, integers or bytes, by field number."""
    found: defaultdict[int, list[Any]] = defaultdict(list)
    if not isinstance(message, bytes):
        raise CallFailed(_MALFORMED)
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        if key & 7 == 0:
            number, position = _varint(message, position)
            found[key >> 3].append(number)
        else:
            size, position = _varint(message, position) if key & 7 == 2 else (_FIXED_SIZES.get(key & 7, -1), position)
            if not 0 <= size <= len(message) - position:
                raise CallFailed(_MALFORMED)
            found[key >> 3].append(message[position : position + size])
            position += size
    return found


def text(values: list[bytes]) -> str:
    if values and not isinstance(values[-1], bytes):
        raise CallFailed(_MALFORMED)
    return values[-1].decode(errors="replace") if values else ""


def string_map(entries: list[bytes]) -> dict[str, str]:
    return {text(entry[1]): text(entry[2]) for entry in map(fields, entries)}
