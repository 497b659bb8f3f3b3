"""One request and its reply on an HTTP/2 connection of their own, RFC 9113."""

from __future__ import annotations

import contextlib
import struct
from collections.abc import Iterator, Mapping

from . import hpack
from .channel import Channel

_PREFACE = b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"
_DATA, _HEADERS, _RESET, _SETTINGS, _PING, _GO_AWAY, _WINDOW_UPDATE, _CONTINUATION = 0, 1, 3, 4, 6, 7, 8, 9
_END_STREAM = _ACKNOWLEDGE = 1
_END_HEADERS, _PADDED, _PRIORITY = 4, 8, 32
_ENABLE_PUSH, _INITIAL_WINDOW_SIZE = 2, 4
_CONNECTION, _STREAM = 0, 1
_FRAME_BYTES = 16384
_FIRST_WINDOW = 65535
_OUR_WINDOW = 4 * 1024 * 1024
_MAX_HEADER_BYTES = 256 * 1024


def _frame(kind: int, flags: int, stream: int, payload: bytes = b"") -> bytes:
    return len(payload).to_bytes(3, "big") + struct.pack(">BBI", kind, flags, stream) + payload


def _window_update(stream: int, size: int) -> bytes:
    return _frame(_WINDOW_UPDATE, 0, stream, size.to_bytes(4, "big"))


def _content(flags: int, payload: bytes) -> bytes:
    return payload[1 : max(len(payload) - payload[0], 0)] if flags & _PADDED and payload else payload


class Exchange:
    """`headers` holds the reply's headers and trailers, as far as they have come. Failures are OSErrors."""

    def __init__(self, channel: Channel) -> None:
        self.headers: dict[str, str] = {}
        self._channel = channel
        self._reader = channel.makefile("rb")
        self._decoder = hpack.Decoder()
        # What we may still send: these two, the stream's counted from the server's initial window.
        self._credit = {_CONNECTION: _FIRST_WINDOW, _STREAM: 0}
        self._initial_window = _FIRST_WINDOW
        self._received = 0
        self._outgoing: list[bytes] = []

    def run(self, headers: Mapping[str, str], body: bytes) -> Iterator[bytes]:
        """Send a request whose body is not empty, and yield the reply's body as it comes."""
        settings = struct.pack(">HIHI", _ENABLE_PUSH, 0, _INITIAL_WINDOW_SIZE, _OUR_WINDOW)
        opening = _PREFACE + _frame(_SETTINGS, 0, _CONNECTION, settings) + _window_update(_CONNECTION, _OUR_WINDOW)
        self._outgoing.append(opening + _frame(_HEADERS, _END_HEADERS, _STREAM, hpack.encode(headers)))
        unsent = memoryview(body)
        while True:
            unsent = self._send(unsent)
            kind, flags, stream, payload = self._read_frame()
            if kind == _HEADERS:
                self._read_headers(flags, payload)
            elif kind == _DATA:
                yield _content(flags, payload)
                self._make_room(len(payload))
            else:
                self._obey(kind, flags, stream, payload)
            if kind in (_HEADERS, _DATA) and flags & _END_STREAM:
                return

    def _send(self, unsent: memoryview) -> memoryview:
        """Send as much as the server has room for, and return the rest."""
        while True:
            room = min(self._credit[_CONNECTION], self._credit[_STREAM] + self._initial_window)
            size = min(len(unsent), room, _FRAME_BYTES)
            if size <= 0:
                return unsent
            piece, unsent = unsent[:size], unsent[size:]
            self._outgoing.append(_frame(_DATA, 0 if unsent else _END_STREAM, _STREAM, bytes(piece)))
            self._credit = {stream: credit - size for stream, credit in self._credit.items()}

    def _exactly(self, size: int) -> bytes:
        data = self._reader.read(size)
        if len(data) < size:
            raise ConnectionError("the connection was closed")
        return data

    def _read_frame(self) -> tuple[int, int, int, bytes]:
        if self._outgoing:
            # A server that has hung up may have said why, or have answered, and the read finds that.
            with contextlib.suppress(ConnectionError):
                self._channel.sendall(b"".join(self._outgoing))
            self._outgoing.clear()
        size = int.from_bytes(self._exactly(3), "big")
        if size > _FRAME_BYTES:
            raise ConnectionError("the server does not speak HTTP/2")
        kind, flags, stream = struct.unpack(">BBI", self._exactly(6))
        return kind, flags, stream, self._exactly(size)

    def _read_headers(self, flags: int, payload: bytes) -> None:
        block = _content(flags, payload)[5 if flags & _PRIORITY else 0 :]
        while not flags & _END_HEADERS:
            kind, flags, _, payload = self._read_frame()
            block += payload
            if kind != _CONTINUATION or len(block) > _MAX_HEADER_BYTES:
                raise hpack.Malformed
        self.headers.update(self._decoder.decode(block))

    def _make_room(self, size: int) -> None:
        self._received += size
        if self._received >= _OUR_WINDOW // 2:
            self._outgoing.append(_window_update(_CONNECTION, self._received) + _window_update(_STREAM, self._received))
            self._received = 0

    def _obey(self, kind: int, flags: int, stream: int, payload: bytes) -> None:
        number = int.from_bytes(payload[:4], "big")
        if kind == _SETTINGS and not flags & _ACKNOWLEDGE:
            settings = dict(struct.iter_unpack(">HI", payload[: len(payload) // 6 * 6]))
            self._initial_window = settings.get(_INITIAL_WINDOW_SIZE, self._initial_window)
            self._outgoing.append(_frame(_SETTINGS, _ACKNOWLEDGE, _CONNECTION))
        elif kind == _PING and not flags & _ACKNOWLEDGE:
            self._outgoing.append(_frame(_PING, _ACKNOWLEDGE, _CONNECTION, payload))
        elif kind == _WINDOW_UPDATE and stream in self._credit:
            self._credit[stream] += number
        elif kind == _RESET:
            raise ConnectionError(f"the server ended the call with HTTP/2 error {number}")
        elif kind == _GO_AWAY and number < _STREAM:
            # A server that is stopping still answers the streams up to the one it names.
            raise ConnectionError("the server takes no more calls")
