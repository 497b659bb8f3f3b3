"""Decides whether a control plane can be taken down for a moment."""

from __future__ import annotations

import http.client
import json
import os
import ssl
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

from .. import paths
from ..errors import KubeError

_PKI = f"{paths.PKI_DIR}/etcd"


def etcd(url: str, path: str, body: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Call a stacked etcd member through its JSON gateway."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        context.load_verify_locations(f"{_PKI}/ca.crt")
        context.load_cert_chain(f"{_PKI}/healthcheck-client.crt", f"{_PKI}/healthcheck-client.key")
        connection = http.client.HTTPSConnection(urlsplit(url).netloc, timeout=5, context=context)
        try:
            connection.request("GET" if body is None else "POST", path, None if body is None else json.dumps(body))
            reply = connection.getresponse()
            answer = json.loads(reply.read(1 << 20))
        finally:
            connection.close()
    except (OSError, ValueError, http.client.HTTPException) as error:
        raise KubeError(f"etcd at {url} does not answer: {error}") from None
    if reply.status != 200:
        raise KubeError(f"etcd at {url} answers {reply.status}: {answer.get('message') or answer.get('reason')}")
    return dict(answer)


def members() -> list[dict[str, Any]]:
    """Return the voting members as this host's etcd knows them, each with whether it is healthy."""
    try:
        listing = etcd("https://127.0.0.1:2379", "/v3/cluster/member/list", {})
    except KubeError:
        listing = etcd("https://[::1]:2379", "/v3/cluster/member/list", {})
    return [{**member, "healthy": _healthy(member)} for member in listing["members"] if not member.get("isLearner")]


def _healthy(member: Mapping[str, Any]) -> bool:
    try:
        return bool(etcd(member["clientURLs"][0], "/health")["health"] == "true")
    except (KubeError, KeyError):
        return False


def loses_quorum(found: Sequence[Mapping[str, Any]], name: str) -> bool:
    """With one or two members no restart keeps a quorum, so there the others only have to be healthy."""
    others = sum(member["healthy"] for member in found if member.get("name") != name)
    return bool(others < min(len(found) // 2 + 1, len(found) - 1))


def require_spare(name: str) -> None:
    if not os.path.exists(f"{paths.MANIFEST_DIR}/etcd.yaml"):
        return
    found = members()
    if loses_quorum(found, name):
        down = [member.get("name") or member["ID"] for member in found if not member["healthy"]]
        raise KubeError(
            f"etcd would lose its quorum without {name}, because {', '.join(down)} of its {len(found)} members "
            "is not healthy. Repair or remove that member first. This control plane was not changed."
        )
