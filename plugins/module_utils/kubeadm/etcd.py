"""Calls the members of a stacked etcd, with kubeadm's certificates."""

from __future__ import annotations

import contextlib
import http.client
import json
import os
import ssl
from collections.abc import Iterator, Mapping
from typing import Any
from urllib.parse import urlsplit

from .. import paths
from ..errors import KubeError
from ..system.files import read_text

_PKI = f"{paths.PKI_DIR}/etcd"

Member = Mapping[str, Any]


def is_stacked() -> bool:
    return os.path.exists(paths.ETCD_MANIFEST)


def local_url() -> str:
    return "https://[::1]:2379" if "[::1]:2379" in (read_text(paths.ETCD_MANIFEST) or "") else "https://127.0.0.1:2379"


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
