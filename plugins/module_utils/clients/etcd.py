"""A client for etcd. The field numbers are those of etcd's api/etcdserverpb/rpc.proto."""

from __future__ import annotations

import contextlib
import ssl
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlsplit

from ..errors import KubeError
from ..poller import Deadline, NotYet
from . import grpc, protobuf
from .channel import Failed
from .protobuf import Fields, blob, fields, number, text

SECONDS = 5

_FINAL = (grpc.INVALID_ARGUMENT, grpc.PERMISSION_DENIED, grpc.UNAUTHENTICATED, grpc.UNIMPLEMENTED)
_NOT_APPLIED = (grpc.NOT_FOUND, grpc.RESOURCE_EXHAUSTED, grpc.FAILED_PRECONDITION)
_SNAPSHOT_SILENCE = 60
_COMPARE_MOD_REVISION = 2
_ALARMS = {1: "NOSPACE", 2: "CORRUPT"}


class Unconfirmed(NotYet):
    """A write got no answer, so it may have happened."""


@dataclass(frozen=True)
class Login:
    username: str
    password: str = field(repr=False)


@dataclass(frozen=True)
class Entry:
    """A key as it was read. One that does not exist has no value and the revision 0."""

    key: str
    value: bytes | None = None
    revision: int = 0
    leased: bool = False


@dataclass(frozen=True)
class Member:
    """One that has never started has neither a name nor client URLs."""

    id: int
    name: str
    peer_urls: tuple[str, ...] = ()
    client_urls: tuple[str, ...] = ()
    is_learner: bool = False

    def __str__(self) -> str:
        return self.name or f"the member at {', '.join(self.peer_urls)}"


@dataclass(frozen=True)
class Status:
    member_id: int
    is_learner: bool
    version: str = ""
    # Of the database and of the part that holds data, in bytes.
    size: int = 0
    size_in_use: int = 0


class Client:
    """One member. Without a login, an etcd with user authentication takes the certificate's name for the user."""

    def __init__(self, url: str, context: ssl.SSLContext, certified_name: str = "", login: Login | None = None) -> None:
        self.url = url
        parts = urlsplit(url)
        self._server = grpc.TlsServer(parts.hostname or "", parts.port or 443, context, certified_name)
        self._login = login
        self._token = ""

    def get(self, key: str, timeout: float = SECONDS) -> Entry:
        """Read a key as a quorum of the members has it."""
        with self._failures():
            found = self._call("KV/Range", {1: key}, timeout)[2]
            if not found:
                return Entry(key)
            pair = fields(found[0])
            return Entry(key, blob(pair[5]), number(pair[3]), bool(number(pair[6])))

    def swap(self, entry: Entry, value: bytes, timeout: float = SECONDS) -> bool:
        """Write a key if it is still as it was read, and keep its lease. Return whether it was written."""
        unchanged = {2: _COMPARE_MOD_REVISION, 3: entry.key, 6: entry.revision}
        put = {1: entry.key, 2: value, 6: entry.leased}
        with self._failures():
            return bool(number(self._call("KV/Txn", {1: unchanged, 2: {2: put}}, timeout)[2]))

    def status(self) -> Status:
        with self._failures():
            reply = self._call("Maintenance/Status", {})
            member = number(fields(blob(reply[1]))[2])
            return Status(member, bool(number(reply[10])), text(reply[2]), number(reply[3]), number(reply[9]))

    def defragment(self, timeout: float) -> None:
        """The member serves nothing meanwhile."""
        with self._failures():
            self._call("Maintenance/Defragment", {}, timeout)

    def members(self) -> list[Member]:
        """Return the members as this one knows them. It needs no quorum for that."""
        with self._failures():
            return [_member(fields(item)) for item in self._call("Cluster/MemberList", {})[2]]

    def remove(self, member: Member) -> None:
        with self._failures():
            self._call("Cluster/MemberRemove", {1: member.id})

    def alarms(self) -> list[tuple[int, str]]:
        """Return each with the id of its member. 0 says that etcd does not know which member it is."""
        with self._failures():
            found = map(fields, self._call("Maintenance/Alarm", {})[2])
            return [(number(alarm[1]), _ALARMS.get(number(alarm[2]), "unknown")) for alarm in found]

    def snapshot(self) -> Iterator[tuple[bytes, int]]:
        """Yield the database in pieces, each with the number of its bytes that follow. The last is its SHA-256."""
        with self._failures():
            for reply in grpc.stream(self._server, "/etcdserverpb.Maintenance/Snapshot", b"", _SNAPSHOT_SILENCE):
                found = fields(reply)
                yield blob(found[3]), number(found[2])

    def _call(self, method: str, request: Mapping[int, Any], timeout: float = SECONDS) -> Fields:
        if self._token:
            try:
                return self._send(method, request, timeout)
            except Failed as error:
                # A token expires, and a JWT also ends with any change to the users.
                if error.code not in (grpc.UNAUTHENTICATED, grpc.INVALID_ARGUMENT):
                    raise
                self._token = ""
        if self._login:
            self._log_in(self._login, timeout)
        return self._send(method, request, timeout)

    def _log_in(self, login: Login, timeout: float) -> None:
        try:
            self._token = text(self._send("Auth/Authenticate", {1: login.username, 2: login.password}, timeout)[2])
        except Failed as error:
            # An etcd without user authentication says so, and serves all the same.
            if error.code != grpc.FAILED_PRECONDITION:
                raise

    def _send(self, method: str, request: Mapping[int, Any], timeout: float) -> Fields:
        metadata = {"token": self._token} if self._token else {}
        return fields(grpc.call(self._server, f"/etcdserverpb.{method}", protobuf.message(request), timeout, metadata))

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Failed as error:
            subject = "Cannot reach etcd" if error.code is None else "At etcd"
            raise Failed(f"{subject} {self.url}: {error}.", error.code, error.cause) from None
        except protobuf.Malformed:
            raise Failed(f"{self.url} does not answer as etcd does.") from None


class Store:
    """Keys, at the member that answered last. A failure that may pass raises NotYet."""

    def __init__(self, members: list[Client], hint_if_denied: str = "") -> None:
        self._members = list(members)
        self._hint_if_denied = hint_if_denied

    def _explain(self, error: Failed) -> str:
        return f"{error} {self._hint_if_denied}".rstrip() if error.code == grpc.PERMISSION_DENIED else str(error)

    def get(self, key: str, deadline: Deadline) -> Entry:
        errors: list[Failed] = []
        for _ in range(len(self._members)):
            try:
                return self._members[0].get(key, deadline.allow(SECONDS))
            except Failed as error:
                errors.append(error)
                self._members.append(self._members.pop(0))
        kind = KubeError if all(map(is_final, errors)) else NotYet
        raise kind(" ".join(map(self._explain, errors)))

    def swap(self, entry: Entry, value: bytes, deadline: Deadline) -> None:
        """Write a key if it is still as it was read. It keeps its lease, so it goes when its agent does."""
        try:
            is_written = self._members[0].swap(entry, value, deadline.allow(SECONDS))
        except Failed as error:
            if is_final(error):
                raise KubeError(self._explain(error)) from None
            raise (NotYet if error.nothing_listens or error.code in _NOT_APPLIED else Unconfirmed)(str(error)) from None
        if not is_written:
            raise NotYet(f"Another client wrote {entry.key} first.")


def is_final(error: Failed) -> bool:
    """Whether another try would end the same way."""
    return error.code in _FINAL or error.is_about_certificate


def _member(found: Fields) -> Member:
    return Member(
        id=number(found[1]),
        name=text(found[2]),
        peer_urls=tuple(text([url]) for url in found[3]),
        client_urls=tuple(text([url]) for url in found[4]),
        is_learner=bool(number(found[5])),
    )
