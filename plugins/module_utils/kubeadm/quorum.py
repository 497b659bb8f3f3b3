"""Asks a stacked etcd about its members, and whether it can do without one for a moment."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import ssl
from collections.abc import Iterator, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from .. import paths
from ..errors import KubeError
from ..system.files import read_text

_PKI = f"{paths.PKI_DIR}/etcd"
_MANIFEST = f"{paths.MANIFEST_DIR}/etcd.yaml"

Member = Mapping[str, Any]


def is_stacked() -> bool:
    return os.path.exists(_MANIFEST)


def local_url() -> str:
    return "https://[::1]:2379" if "[::1]:2379" in (read_text(_MANIFEST) or "") else "https://127.0.0.1:2379"


@contextlib.contextmanager
def request(url: str, path: str, body: Mapping[str, Any] | None = None) -> Iterator[http.client.HTTPResponse]:
    """Call a stacked etcd member through its JSON gateway."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(f"{_PKI}/ca.crt")
        context.load_cert_chain(f"{_PKI}/healthcheck-client.crt", f"{_PKI}/healthcheck-client.key")
        connection = http.client.HTTPSConnection(urlsplit(url).netloc, timeout=5, context=context)
        with contextlib.closing(connection):
            connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
            reply = connection.getresponse()
            if reply.status != 200:
                raise KubeError(f"etcd at {url} answers {reply.status}: {reply.read(500).decode(errors='replace')}")
            yield reply
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise KubeError(f"The call to etcd at {url} failed: {error}") from None


def call(url: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
    with request(url, path, body) as reply:
        return dict(json.loads(reply.read(1 << 20)))


def members() -> list[Member]:
    """Return the voting members as this host's etcd knows them, each with whether it is healthy."""
    listing = call(local_url(), "/v3/cluster/member/list", {})["members"]
    return [{**member, "healthy": _healthy(member)} for member in listing if not member.get("isLearner")]


def _healthy(member: Member) -> bool:
    try:
        return bool(call(member["clientURLs"][0], "/health")["health"] == "true")
    except (KubeError, KeyError):
        return False


def unhealthy(found: Sequence[Member]) -> list[str]:
    return [member.get("name") or member["ID"] for member in found if not member["healthy"]]


def loses_quorum(found: Sequence[Member], name: str) -> bool:
    """With one or two members no restart keeps a quorum, so there the others only have to be healthy."""
    others = sum(member["healthy"] for member in found if member.get("name") != name)
    return name not in unhealthy(found) and others < min(len(found) // 2 + 1, len(found) - 1)


def require_spare(name: str) -> None:
    """A member that is down already can only gain from a change."""
    try:
        found = members() if is_stacked() else []
    except KubeError:
        return
    if loses_quorum(found, name):
        raise KubeError(
            f"etcd would lose its quorum without {name}, because {', '.join(unhealthy(found))} of its {len(found)} "
            "members is not healthy. Repair or remove that member first. This control plane was not changed."
        )
