"""HTTP/2's header compression, RFC 7541."""

from __future__ import annotations

import io
from collections.abc import Mapping

from ..errors import KubeError

_TABLE_BYTES = 4096
_ENTRY_OVERHEAD = 32
# Appendix A, in order.
_STATIC_TEXT = """
:authority :method=GET :method=POST :path=/ :path=/index.html :scheme=http :scheme=https :status=200 :status=204
:status=206 :status=304 :status=400 :status=404 :status=500 accept-charset accept-encoding=gzip,+deflate
accept-language accept-ranges accept access-control-allow-origin age allow authorization cache-control
content-disposition content-encoding content-language content-length content-location content-range content-type
cookie date etag expect expires from host if-match if-modified-since if-none-match if-range if-unmodified-since
last-modified link location max-forwards proxy-authenticate proxy-authorization range referer refresh retry-after
server set-cookie strict-transport-security transfer-encoding user-agent vary via www-authenticate
"""
_STATIC = [entry.replace(b"+", b" ").partition(b"=")[::2] for entry in _STATIC_TEXT.encode().split()]
# Appendix B: the length of each byte's code, in hexadecimal. The code is canonical, so the lengths define it.
_CODE_LENGTHS = bytes.fromhex("""
0d 17 1c 1c 1c 1c 1c 1c 1c 18 1e 1c 1c 1e 1c 1c 1c 1c 1c 1c 1c 1c 1e 1c 1c 1c 1c 1c 1c 1c 1c 1c
06 0a 0a 0c 0d 06 08 0b 0a 0a 08 0b 08 06 06 06 05 05 05 06 06 06 06 06 06 06 07 08 0f 06 0c 0a
0d 06 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 07 08 07 08 0d 13 0d 0e 06
0f 05 06 05 06 05 06 06 06 05 07 07 06 06 06 05 06 07 06 05 05 06 07 07 07 07 07 0f 0b 0e 0d 1c
14 16 14 14 16 16 16 17 16 17 17 17 17 17 18 17 18 18 16 17 18 17 17 17 17 15 16 17 16 17 17 18
16 15 14 16 16 17 17 15 17 16 16 18 15 16 17 17 15 15 16 15 17 16 17 17 14 16 16 16 17 16 16 17
1a 1a 14 13 16 17 16 19 1a 1a 1a 1b 1b 1a 18 19 13 15 1a 1b 1b 1a 1b 18 15 15 1a 1a 1c 1b 1b 1b
14 18 14 15 16 15 15 17 16 16 19 19 18 18 1a 17 1a 1b 1a 1a 1b 1b 1b 1b 1b 1c 1b 1b 1b 1b 1b 1a
""")


class Malformed(KubeError):
    """A block of headers cannot be read."""

    def __init__(self) -> None:
        super().__init__("the reply's headers are damaged")


def _huffman_codes() -> dict[int, int]:
    """Return the bytes by their codes, each code behind a leading 1 that keeps its length."""
    codes, code, previous = {}, 1, 0
    for length, byte in sorted((length, byte) for byte, length in enumerate(_CODE_LENGTHS)):
        code <<= length - previous
        codes[code] = byte
        code, previous = code + 1, length
    return codes


_CODES = _huffman_codes()


def _expanded(data: bytes) -> bytes:
    found, code = bytearray(), 1
    for byte in data:
        for shift in range(7, -1, -1):
            code = code << 1 | byte >> shift & 1
            if code in _CODES:
                found.append(_CODES[code])
                code = 1
    # What is left is padding: fewer than eight bits, all set.
    if code > 0xFF or code & (code + 1):
        raise Malformed
    return bytes(found)


def _take(block: io.BytesIO, size: int) -> bytes:
    data = block.read(size)
    if len(data) < size:
        raise Malformed
    return data


def _integer(block: io.BytesIO, first: int, mask: int) -> int:
    value = first & mask
    if value < mask:
        return value
    for shift in range(0, 28, 7):
        byte = _take(block, 1)[0]
        value += (byte & 0x7F) << shift
        if byte < 0x80:
            return value
    raise Malformed


def _string(block: io.BytesIO) -> bytes:
    first = _take(block, 1)[0]
    data = _take(block, _integer(block, first, 0x7F))
    return _expanded(data) if first & 0x80 else data


class Decoder:
    """Reads the header blocks of one connection, in order: each may refer to the ones before."""

    def __init__(self) -> None:
        self._dynamic: list[tuple[bytes, bytes]] = []
        self._capacity = _TABLE_BYTES

    def decode(self, data: bytes) -> dict[str, str]:
        block, found = io.BytesIO(data), {}
        while block.tell() < len(data):
            first = _take(block, 1)[0]
            if first & 0x80:
                name, value = self._entry(_integer(block, first, 0x7F))
            elif first & 0x40:
                name, value = self._literal(block, _integer(block, first, 0x3F))
                self._dynamic.insert(0, (name, value))
                self._evict()
            elif first & 0x20:
                self._capacity = min(_integer(block, first, 0x1F), _TABLE_BYTES)
                self._evict()
                continue
            else:
                name, value = self._literal(block, _integer(block, first, 0x0F))
            found[name] = value
        return {name.decode(errors="replace"): value.decode(errors="replace") for name, value in found.items()}

    def _entry(self, index: int) -> tuple[bytes, bytes]:
        table = _STATIC + self._dynamic
        if not 0 < index <= len(table):
            raise Malformed
        return table[index - 1]

    def _literal(self, block: io.BytesIO, index: int) -> tuple[bytes, bytes]:
        name = self._entry(index)[0] if index else _string(block)
        return name, _string(block)

    def _evict(self) -> None:
        while sum(len(name) + len(value) + _ENTRY_OVERHEAD for name, value in self._dynamic) > self._capacity:
            self._dynamic.pop()


def _counted(text: str) -> bytes:
    data = text.encode()
    if len(data) < 0x7F:
        return bytes([len(data)]) + data
    prefix, rest = [0x7F], len(data) - 0x7F
    while rest >= 0x80:
        prefix.append(rest & 0x7F | 0x80)
        rest >>= 7
    return bytes([*prefix, rest]) + data


def encode(headers: Mapping[str, str]) -> bytes:
    """Write each header as a literal that no table keeps."""
    return b"".join(b"\x10" + _counted(name) + _counted(value) for name, value in headers.items())
