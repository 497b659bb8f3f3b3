"""One unary gRPC call over a Unix socket. Nodes have no gRPC library, and need no more than this."""

from __future__ import annotations

import socket
import struct
from collections import defaultdict
from typing import IO, Any

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _GO_AWAY, _WINDOW_UPDATE = 0, 1, 3, 4, 7, 8
_END_STREAM = _ACKNOWLEDGE = 1
_END_HEADERS = 4
_INITIAL_WINDOW_SIZE = 4
_WINDOW = 1 << 26
_FIXED_SIZES = {1: 8, 5: 4}


class CallFailed(Exception):
    """The server gave no reply message."""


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
            _frame(_SETTINGS, 0, 0, struct.pack(">HI", _INITIAL_WINDOW_SIZE, _WINDOW)),
            _frame(_WINDOW_UPDATE, 0, 0, struct.pack(">I", _WINDOW)),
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
    body = bytearray()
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
                if kind in (_RESET, _GO_AWAY) or (kind in (_DATA, _HEADERS) and flags & _END_STREAM):
                    break
    except OSError as error:
        raise CallFailed(error.strerror or str(error)) from error
    if len(body) < 5 or len(body) - 5 != int.from_bytes(body[1:5], "big"):
        raise CallFailed(f"{method} was refused")
    return bytes(body[5:])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = shift = 0
    while True:
        byte = data[position]
        value |= (byte & 0x7F) << shift
        position, shift = position + 1, shift + 7
        if byte < 0x80:
            return value, position


def fields(message: bytes) -> defaultdict[int, list[Any]]:
    """Split a protobuf message into its values, integers or bytes, by field number."""
    found: defaultdict[int, list[Any]] = defaultdict(list)
    position = 0
    while position < len(message):
        key, position = _varint(message, position)
        if key & 7 == 0:
            number, position = _varint(message, position)
            found[key >> 3].append(number)
        else:
            size, position = _varint(message, position) if key & 7 == 2 else (_FIXED_SIZES[key & 7], position)
            found[key >> 3].append(message[position : position + size])
            position += size
    return found


def text(values: list[bytes]) -> str:
    return values[-1].decode(errors="replace") if values else ""


def string_map(entries: list[bytes]) -> dict[str, str]:
    return {text(entry[1]): text(entry[2]) for entry in map(fields, entries)}
