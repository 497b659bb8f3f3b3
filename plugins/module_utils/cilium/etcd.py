"""Reads and conditionally writes single keys, through etcd's v3 JSON gateway."""

from __future__ import annotations

import base64
import re
from typing import Any, NamedTuple

from ..api import kubeconfig
from ..api.client import ApiError, Client, Json, Unreachable, Untrusted
from ..errors import KubeError
from ..options import Problems, each, entries
from ..poller import Deadline, NotYet

FILES = {"ca_file": "certificate-authority", "cert_file": "client-certificate", "key_file": "client-key"}
_SECONDS = 5


class Entry(NamedTuple):
    """A key as it was read. One that does not exist has no value and the revision 0."""

    key: str
    value: bytes | None
    revision: int
    leased: bool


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


def clients(urls: list[str], params: dict[str, Any], problems: Problems) -> list[Client]:
    ca, certificate, key = (
        problems.check(option, kubeconfig.pem_file, params[option], kind) if params[option] else None
        for option, kind in FILES.items()
    )
    if not (ca and certificate and key):
        return []
    name = params["tls_server_name"] or ""
    configs = [kubeconfig.Kubeconfig(url, ca, certificate, key, tls_server_name=name) for url in urls]
    return problems.check(", ".join(FILES), lambda: [Client(config, "etcd") for config in configs]) or []


def _encoded(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _is_final(error: KubeError) -> bool:
    return error.status in (400, 401, 403, 404) if isinstance(error, ApiError) else isinstance(error, Untrusted)


def _explain(error: KubeError) -> str:
    if isinstance(error, ApiError) and error.status == 404:
        return f"{error}. etcd must run with its JSON gateway (--enable-grpc-gateway)."
    if "CommonName" in str(error):
        return f"{error}. This etcd has user authentication on, which the module does not support."
    return str(error)


class Store:
    """Talks to the endpoint that answered last. A failure that may pass raises NotYet."""

    def __init__(self, members: list[Client]) -> None:
        self._members = list(members)

    def get(self, key: str, deadline: Deadline) -> Entry:
        errors: list[KubeError] = []
        for _ in range(len(self._members)):
            try:
                reply = self._post("range", {"key": _encoded(key.encode())}, deadline)
            except (ApiError, Unreachable) as error:
                errors.append(error)
                self._members.append(self._members.pop(0))
                continue
            if not reply.get("kvs"):
                return Entry(key, None, 0, False)
            found = reply["kvs"][0]
            value = base64.b64decode(found.get("value", ""))
            return Entry(key, value, int(found["mod_revision"]), bool(int(found.get("lease", 0))))
        kind = KubeError if all(map(_is_final, errors)) else NotYet
        raise kind(" ".join(map(_explain, errors)))

    def swap(self, entry: Entry, value: bytes, deadline: Deadline) -> None:
        """Write a key if it is still as it was read. It keeps its lease, so it goes when its agent does."""
        key = _encoded(entry.key.encode())
        body = {
            "compare": [{"key": key, "target": "MOD", "result": "EQUAL", "mod_revision": entry.revision}],
            "success": [{"request_put": {"key": key, "value": _encoded(value), "ignore_lease": entry.leased}}],
        }
        try:
            reply = self._post("txn", body, deadline)
        except (ApiError, Unreachable) as error:
            if _is_final(error):
                raise KubeError(_explain(error)) from None
            is_refused = isinstance(error, ApiError) and error.status < 500
            raise (NotYet if is_refused else Unconfirmed)(str(error)) from None
        if not reply.get("succeeded"):
            raise NotYet(f"Another client wrote {entry.key} first.")

    def _post(self, verb: str, body: Json, deadline: Deadline) -> Json:
        member = self._members[0]
        reply = member.create(f"/v3/kv/{verb}", body, timeout=deadline.allow(_SECONDS))
        if "header" not in reply:
            raise Unreachable(f"{member.server} does not answer as etcd does.")
        return reply
