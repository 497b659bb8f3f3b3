"""Reads how far an etcd member's log goes, whether or not it runs, and commits all of it.

A file of the log is a row of frames: 8 bytes with a length and a padding, and then a record of type, CRC and data.
"""

from __future__ import annotations

import glob
import os
import struct
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

from ..clients import protobuf
from ..clients.protobuf import blob, fields, number
from ..errors import KubeError

_METADATA, _ENTRY, _STATE, _CRC = 1, 2, 3, 4
_FRAME = struct.Struct("<Q")
_SECTOR = 512


@dataclass(frozen=True)
class Log:
    cluster: int = 0
    # Of its last entry. Raft takes the log that is greatest in these for the newest.
    term: int = 0
    index: int = 0
    # The member's present term, its vote, and the last entry that it knows to be committed.
    state: tuple[int, int, int] = (0, 0, 0)
    # Where the last record ends, and the CRC so far.
    path: str = ""
    end: int = 0
    crc: int = 0


def _crc(data: bytes, earlier: int) -> int:
    """CRC-32C, which the standard library lacks."""
    value = earlier ^ 0xFFFFFFFF
    for byte in data:
        value ^= byte
        for _ in range(8):
            value = value >> 1 ^ (0x82F63B78 if value & 1 else 0)
    return value ^ 0xFFFFFFFF


def _records(stream: IO[bytes]) -> Iterator[tuple[int, int, bytes]]:
    """Yield the type, CRC and data of each, up to one that a power cut has torn."""
    crc, size = 0, os.fstat(stream.fileno()).st_size
    while len(head := stream.read(_FRAME.size)) == _FRAME.size and (frame := _FRAME.unpack(head)[0]):
        length, padding = frame & (1 << 56) - 1, frame >> 56 & 7
        start = stream.tell()
        if start + length + padding > size:
            return
        content = stream.read(length + padding)
        try:
            record = fields(content[:length])
            kind, following, data = number(record[1]), number(record[2]), blob(record[3])
        except protobuf.Malformed:
            return
        # A sector that was not written has only zeros. Summing every record would take minutes.
        first = -start % _SECTOR
        sectors = [content[:first], *(content[at : at + _SECTOR] for at in range(first, len(content), _SECTOR))]
        if kind != _CRC and any(part and not any(part) for part in sectors) and _crc(data, crc) != following:
            return
        crc = following
        yield kind, crc, data


def read(directory: str) -> Log | None:
    """Return None if there is no log. The newest file may have no entry yet."""
    names = sorted(glob.glob(f"{glob.escape(directory)}/*.wal"))
    log = Log()
    for path in names[-2:]:
        with open(path, "rb") as stream:
            for kind, crc, data in _records(stream):
                log = replace(_after(log, kind, data), path=path, end=stream.tell(), crc=crc)
    if names and log.path != names[-1]:
        raise KubeError(f"{names[-1]} is not a log of etcd.")
    return log if names else None


def _after(log: Log, kind: int, data: bytes) -> Log:
    found = fields(data) if kind in (_METADATA, _ENTRY, _STATE) else fields(b"")
    if kind == _METADATA:
        return replace(log, cluster=number(found[2]))
    if kind == _ENTRY:
        return replace(log, term=number(found[2]), index=number(found[3]))
    if kind == _STATE:
        term, vote, commit = (number(found[field]) for field in (1, 2, 3))
        # A member that was sent a snapshot is further than its entries.
        further = replace(log, term=term, index=commit) if commit > log.index else log
        return replace(further, state=(term, vote, commit))
    return log


def commit_all(directory: str) -> None:
    """`--force-new-cluster` drops the entries that the member does not know to be committed. But the leader tells its
    client of a write before it tells the other members, so those may have been acknowledged. The member must not run.
    """
    log = read(directory)
    if not log or log.state[2] >= log.index:
        return
    data = protobuf.message({1: max(log.state[0], log.term), 2: log.state[1], 3: log.index})
    record = protobuf.message({1: _STATE, 2: _crc(data, log.crc), 3: data})
    padding = -len(record) % 8
    with open(log.path, "r+b") as stream:
        # What follows a torn record goes, as etcd's own repair would have it.
        stream.truncate(log.end)
        stream.seek(log.end)
        stream.write(_FRAME.pack(len(record) | ((0x80 | padding) << 56 if padding else 0)) + record + bytes(padding))
        stream.flush()
        os.fsync(stream.fileno())
