"""Cilium's etcd: the options that reach it, and the choice among its members."""

from __future__ import annotations

import re
from typing import Any

from ..clients import grpc, kubeconfig, tls
from ..clients.etcd import SECONDS, Client, Entry, Failed, Login
from ..errors import KubeError
from ..findings import Findings
from ..options import each, entries
from ..poller import Deadline, NotYet

FILES = {"ca_file": "certificate-authority", "cert_file": "client-certificate", "key_file": "client-key"}

_NOT_APPLIED = (grpc.NOT_FOUND, grpc.RESOURCE_EXHAUSTED, grpc.FAILED_PRECONDITION)


class Unconfirmed(NotYet):
    """A write got no answer, so it may have happened."""


def _endpoint(text: str) -> str:
    if "@" in text:
        raise KubeError("One has a user name in its URL. Give https://HOST:PORT.")
    match = re.fullmatch(r"(https://(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\]):([0-9]{1,5}))/?", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise KubeError(f"{text!r} is not an etcd endpoint. Give one such as https://10.0.0.1:2379.")
    return match[1]


def endpoints(values: Any) -> list[str]:
    if not entries(values):
        raise KubeError("There is none. Give at least one, such as https://10.0.0.1:2379.")
    return each(_endpoint, entries(values))


def check_credentials(params: dict[str, Any], findings: Findings) -> None:
    """A client shows a certificate, a password, or both."""
    needs_certificate = params["cert_file"] or params["key_file"] or not params["username"]
    for option in FILES if needs_certificate else ["ca_file"]:
        if not (params[option] or "").strip():
            findings.problem(option, "It is empty. Give the path of a PEM file.")
    for option, other in (("username", "password"), ("password", "username")):
        if params[other] and not params[option]:
            findings.problem(option, f"It is empty, and {other} is set. Give both or neither.")


def clients(urls: list[str], params: dict[str, Any], findings: Findings) -> list[Client]:
    ca, certificate, key = (
        findings.check(option, kubeconfig.pem_file, params[option], kind) if params[option] else ""
        for option, kind in FILES.items()
    )
    if not (urls and ca) or certificate is None or key is None or bool(certificate) != bool(key):
        return []
    config = kubeconfig.Kubeconfig(urls[0], ca, certificate, key)
    context = findings.check(", ".join(FILES), tls.server_context, config)
    login = Login(params["username"], params["password"]) if params["username"] else None
    return [Client(url, context, params["tls_server_name"] or "", login) for url in urls] if context else []


def _explain(error: Failed) -> str:
    if error.code == grpc.PERMISSION_DENIED:
        return (
            f"{error} The etcd user is username or else the common name in cert_file. "
            "Give it a role that may read and write under cilium/state/."
        )
    return str(error)


class Store:
    """Talks to the endpoint that answered last. A failure that may pass raises NotYet."""

    def __init__(self, members: list[Client]) -> None:
        self._members = list(members)

    def get(self, key: str, deadline: Deadline) -> Entry:
        errors: list[Failed] = []
        for _ in range(len(self._members)):
            try:
                return self._members[0].get(key, deadline.allow(SECONDS))
            except Failed as error:
                errors.append(error)
                self._members.append(self._members.pop(0))
        kind = KubeError if all(error.is_final for error in errors) else NotYet
        raise kind(" ".join(map(_explain, errors)))

    def swap(self, entry: Entry, value: bytes, deadline: Deadline) -> None:
        """Write a key if it is still as it was read. It keeps its lease, so it goes when its agent does."""
        try:
            is_written = self._members[0].swap(entry, value, deadline.allow(SECONDS))
        except Failed as error:
            if error.is_final:
                raise KubeError(_explain(error)) from None
            raise (NotYet if error.nothing_listens or error.code in _NOT_APPLIED else Unconfirmed)(str(error)) from None
        if not is_written:
            raise NotYet(f"Another client wrote {entry.key} first.")
