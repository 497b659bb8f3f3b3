"""Protobuf's wire format, by field numbers and without a schema."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from ..errors import KubeError

Fields = defaultdict[int, list[Any]]

_VARINT, _COUNTED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10


class Malformed(KubeError):
    """A reply cannot be read."""

    def __init__(self) -> None:
        super().__init__("the reply is not the protobuf message that was expected")


def message(values: Mapping[int, Any]) -> bytes:
    """Encode values by field number: a dictionary is a message, a list a repeated field, and None is left out."""
    return b"".join(_field(number, value) for number, value in values.items())


def _field(number: int, value: Any) -> bytes:
    if value is None:
        return b""
    if isinstance(value, list):
        return b"".join(_field(number, item) for item in value)
    if isinstance(value, int):
        return _encoded(number << 3 | _VARINT) + _encoded(value % 2**64)
    if isinstance(value, Mapping):
        value = message(value)
    data: bytes = value.encode() if isinstance(value, str) else value
    return _encoded(number << 3 | _COUNTED) + _encoded(len(data)) + data


def _encoded(value: int) -> bytes:
    data = bytearray()
    while value >= 0x80:
        data.append(value & 0x7F | 0x80)
        value >>= 7
    return bytes([*data, value])


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for index, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise Malformed


def fields(data: bytes) -> Fields:
    """Split a message into its values, integers or bytes, by field number."""
    found: Fields = defaultdict(list)
    if not isinstance(data, bytes):
        raise Malformed
    position = 0
    while position < len(data):
        key, position = _varint(data, position)
        kind = key & 7
        if kind == _VARINT:
            value, position = _varint(data, position)
            found[key >> 3].append(value)
        else:
            size, position = _varint(data, position) if kind == _COUNTED else (_FIXED_SIZES.get(kind, -1), position)
            if not 0 <= size <= len(data) - position:
                raise Malformed
            found[key >> 3].append(data[position : position + size])
            position += size
    return found


def number(values: list[Any]) -> int:
    """Read a field that holds an integer, a boolean or an enumeration. Negative numbers come unsigned."""
    if values and not isinstance(values[-1], int):
        raise Malformed
    return int(values[-1]) if values else 0


def blob(values: list[Any]) -> bytes:
    if values and not isinstance(values[-1], bytes):
        raise Malformed
    return bytes(values[-1]) if values else b""


def text(values: list[Any]) -> str:
    return blob(values).decode(errors="replace")


def string_map(entries: list[bytes]) -> dict[str, str]:
    return {text(entry[1]): text(entry[2]) for entry in map(fields, entries)}
