"""The format of a backup: a compressed tar of a manifest, the control plane's files and a snapshot of etcd.

It is written and read as a stream. The controller reads it too.
"""

from __future__ import annotations

import base64
import contextlib
import gzip
import hashlib
import io
import json
import os
import re
import tarfile
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import IO, TypedDict, cast

from ..errors import KubeError
from ..kubeadm import snapshot
from ..x509 import Certificate

FORMAT = 1
# Of all files together. They travel in one call.
MOST_FILE_BYTES = 16 << 20
ENCRYPTED = b"Salted__"
_MANIFEST, _FILES, _SNAPSHOT = "manifest.json", "files", "etcd.db"
_GZIP = b"\x1f\x8b\x08"
# bbolt's, after the header of its first page.
_DATABASE, _DATABASE_AT = b"\xed\xda\x0c\xed", 16
_CHUNK, _REACH = 1 << 20, 16384
_OWN_CA = re.compile(
    rb"/registry/configmaps/kube-system/kube-root-ca\.crt.{0,4096}?"
    rb"(-----BEGIN CERTIFICATE-----[^-]+-----END[^-]+-----)",
    re.DOTALL,
)


class Entry(TypedDict):
    sha256: str
    mode: int
    uid: int
    gid: int


class Etcd(TypedDict):
    """The snapshot's checksum is its own last 32 bytes."""

    version: str
    size: int


class Manifest(TypedDict):
    format: int
    created: str
    node: str
    kubernetes: str
    ca_hashes: list[str]
    # The ClusterConfiguration, and the digests of the settings that a run had applied.
    configuration: str
    parts: dict[str, str]
    # None if it is external.
    etcd: Etcd | None
    files: dict[str, Entry]
    left_out: list[str]


@dataclass(frozen=True)
class Contents:
    """All but the snapshot. A bare snapshot has no manifest, and no files."""

    ca_hashes: list[str]
    # Of the snapshot, or 0 if there is none.
    size: int
    manifest: Manifest | None = None
    # By path, in base64.
    files: dict[str, str] = field(default_factory=dict, repr=False)

    def content(self, path: str) -> bytes:
        return base64.b64decode(self.files[path])


Decryption = Callable[[IO[bytes], str], contextlib.AbstractContextManager[IO[bytes]]]


def write(target: IO[bytes], manifest: Manifest, files: Mapping[str, bytes], pieces: Iterable[bytes]) -> None:
    with gzip.GzipFile("", "wb", 1, target) as packed:

        def add(name: str, size: int, content: Iterable[bytes]) -> None:
            header = tarfile.TarInfo(name)
            header.size, header.mode = size, 0o600
            packed.write(header.tobuf())
            if sum(map(packed.write, content)) != size:
                raise KubeError(f"{name} is not of the {size} bytes that were announced.")
            packed.write(bytes(-size % tarfile.BLOCKSIZE))

        listed = json.dumps(manifest, indent=1).encode()
        add(_MANIFEST, len(listed), [listed])
        for path, content in files.items():
            add(_FILES + path, len(content), [content])
        if manifest["etcd"]:
            add(_SNAPSHOT, manifest["etcd"]["size"], pieces)
        packed.write(bytes(2 * tarfile.BLOCKSIZE))


def read(path: str, passphrase: str | None, decrypted: Decryption, snapshot_to: IO[bytes] | None = None) -> Contents:
    """Read a backup or a bare snapshot to its end, and verify every checksum."""
    if not os.path.isfile(path):
        raise KubeError(f"{path} {'is not a file' if os.path.exists(path) else 'does not exist'}.")
    try:
        with open(path, "rb", buffering=0) as source:
            head = os.pread(source.fileno(), _DATABASE_AT + len(_DATABASE), 0)
            if head[_DATABASE_AT:] == _DATABASE:
                return Contents(_authorities(_copied(source, snapshot_to)), os.path.getsize(path))
            if head.startswith(_GZIP):
                return _unpacked(source, snapshot_to)
            if not head.startswith(ENCRYPTED):
                raise KubeError("It is neither a backup nor a snapshot of etcd.")
            if not passphrase:
                raise KubeError("It is encrypted. Give kube_backup_passphrase.")
            with decrypted(source, passphrase) as plain:
                if not cast(io.BufferedReader, plain).peek(len(_GZIP)).startswith(_GZIP):
                    raise KubeError("kube_backup_passphrase does not open it, or its start is damaged.")
                return _unpacked(plain, snapshot_to)
    except KubeError as error:
        raise KubeError(f"Cannot use {path}. {error}") from None
    except (gzip.BadGzipFile, tarfile.TarError, zlib.error, EOFError, ValueError, KeyError, TypeError) as error:
        raise KubeError(f"Cannot use {path}. It is damaged or cut short: {error}.") from None


def _unpacked(source: IO[bytes], snapshot_to: IO[bytes] | None) -> Contents:
    with gzip.GzipFile(fileobj=source) as plain, tarfile.open(fileobj=plain, mode="r|") as members:

        def following(name: str, most: int) -> IO[bytes]:
            member = members.next()
            stream = members.extractfile(member) if member and member.name == name and member.size <= most else None
            if not stream:
                raise KubeError(f"It has no {name} where a backup has one.")
            return stream

        manifest: Manifest = json.load(following(_MANIFEST, MOST_FILE_BYTES))
        if manifest["format"] != FORMAT:
            raise KubeError(f"It has format {manifest['format']}, from a newer release. Upgrade the collection.")
        files, room = {}, MOST_FILE_BYTES
        for path, entry in manifest["files"].items():
            content = following(_FILES + path, room).read()
            if hashlib.sha256(content).hexdigest() != entry["sha256"] or path != os.path.abspath(path):
                raise KubeError(f"It is damaged: {path} is not as its manifest says.")
            files[path], room = base64.b64encode(content).decode(), room - len(content)
        if manifest["etcd"]:
            for _ in _copied(following(_SNAPSHOT, manifest["etcd"]["size"]), snapshot_to):
                pass
        # gzip's own checksum, which covers the manifest too, is at the end.
        while plain.read(_CHUNK):
            pass
    return Contents(manifest["ca_hashes"], manifest["etcd"]["size"] if manifest["etcd"] else 0, manifest, files)


def _copied(source: IO[bytes], target: IO[bytes] | None) -> Iterator[bytes]:
    for piece in snapshot.verified(iter(lambda: source.read(_CHUNK), b"")):
        if target:
            target.write(piece)
        yield piece


def _authorities(pieces: Iterable[bytes]) -> list[str]:
    """A cluster publishes its CA in a ConfigMap, which stands in the database as it is unless that is encrypted."""
    pins, before = set(), b""
    for piece in pieces:
        for pem in _OWN_CA.findall(before + piece):
            # A page that is no longer in use may have half of one.
            with contextlib.suppress(KubeError):
                pins.add(Certificate(pem.decode(errors="replace")).pin)
        before = piece[-_REACH:]
    return sorted(pins)
