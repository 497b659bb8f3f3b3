"""Reads manifests and blobs from a registry or its mirrors, as containerd would with kube_registries."""

from __future__ import annotations

import contextlib
import io
import json
import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from ...module_utils.binaries.download import Downloader
from ...module_utils.clients import http, tls, web
from ...module_utils.clients.channel import Failed
from ...module_utils.errors import KubeError
from ..render.registries import Registries, server_url
from .reference import Reference

INDEX_TYPES = ("application/vnd.oci.image.index.v1+json", "application/vnd.docker.distribution.manifest.list.v2+json")
IMAGE_TYPES = ("application/vnd.oci.image.manifest.v1+json", "application/vnd.docker.distribution.manifest.v2+json")

_ACCEPT = ", ".join([*INDEX_TYPES, *IMAGE_TYPES, "*/*"])
_DOCUMENT_LIMIT = 4 << 20
# A server may offer several schemes, in one header or in more.
_BEARER = re.compile(r"""(?:^|,)\s*bearer\s+((?:\w+=(?:"[^"]*"|[^\s,]+)[\s,]*)*)""", re.IGNORECASE)
_PARAMETER = re.compile(r'(\w+)=(?:"([^"]*)"|([^\s,]+))')


@dataclass(frozen=True)
class Endpoint:
    # Up to and including /v2, or the path that a mirror has in its place.
    url: str
    query: str = ""
    authorities: tuple[str, ...] = ()
    skip_verify: bool = False
    login: str | None = field(default=None, repr=False)


def endpoints(name: str, registries: Registries) -> list[Endpoint]:
    """The mirrors in order, then the registry. A registry's password never goes to its mirror."""
    registry = registries.get(name.lower(), registries.get("_default", {}))

    def endpoint(url: str, own: Mapping[str, Any], query: str = "") -> Endpoint:
        url = url.rstrip("/")
        return Endpoint(
            url=url if "/v2/" in f"{urlsplit(url).path}/" else f"{url}/v2",
            query=query,
            authorities=tuple(entry["ca"] for entry in (registry, own) if "ca" in entry),
            skip_verify=any(entry.get("skip_verify") for entry in (registry, own)),
            login=http.basic_authorization(own["username"], own["password"]) if "username" in own else None,
        )

    mirrors = [
        endpoint(url, registries.get(urlsplit(url).netloc.lower(), {}), f"?{urlencode({'ns': name})}")
        for url in registry.get("mirrors", [])
    ]
    # As on a node, `_default` does not make the registry itself plain HTTP.
    return [*mirrors, endpoint(server_url(name, registries.get(name.lower(), {})), registry)]


class Repository(Downloader):
    """One repository at one endpoint: the downloader, with a registry's trust and its way to log in."""

    def __init__(self, endpoint: Endpoint, image: Reference, timeout: float, proxy: Mapping[str, str]) -> None:
        super().__init__(timeout, proxy)
        self._endpoint = endpoint
        self._name = image.repository
        self._credentials: dict[object, str] = {}
        self._tls = tls.context("".join(endpoint.authorities), with_system=True, insecure=endpoint.skip_verify)
        # registry.k8s.io redirects requests for manifests too, and the answer depends on what they accept.
        self._headers = {"Accept": _ACCEPT}

    def document(self, kind: str, target: str) -> bytes:
        """Fetch something small from `manifests` or `blobs`."""
        content = io.BytesIO()
        self.save(self._url(kind, target), content, _DOCUMENT_LIMIT)
        return content.getvalue()

    def blob(self, digest: str, target: IO[bytes]) -> None:
        self.save_verified(self._url("blobs", digest), digest.removeprefix("sha256:"), target)

    def _url(self, kind: str, target: str) -> str:
        return f"{self._endpoint.url}/{self._name}/{kind}/{target}{self._endpoint.query}"

    def _visit(self, url: str, hop: str) -> http.Reply:
        """Each host is sent only what met its own challenge."""
        host = web.origin(hop)
        reply = self._get(hop, self._credentials.get(host))
        if reply.status != 401:
            return reply
        reply.close()
        credential = self._answer(hop, reply.headers.get_all("WWW-Authenticate", []))
        if credential is None:
            return reply
        self._credentials[host] = credential
        return self._get(hop, credential)

    def _answer(self, hop: str, challenges: list[str]) -> str | None:
        """Return the Authorization header that meets a challenge. Another host than the registry's gets no login."""
        login = self._endpoint.login if web.shares_login(self._endpoint.url, hop) else None
        bearer = _BEARER.search(", ".join(challenges))
        if not bearer:
            return login
        asked = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(bearer[1])}
        realm, site = asked.get("realm", ""), urlsplit(hop)
        if not realm.startswith(("https://", f"{site.scheme}://")):
            raise KubeError(f"{site.netloc} sends its logins to {realm!r}, which is not an HTTPS address.")
        query = {"scope": asked.get("scope") or f"repository:{self._name}:pull"}
        query |= {"service": asked["service"]} if "service" in asked else {}
        return self._token(realm, urlencode(query), login, hop)

    def _token(self, realm: str, query: str, login: str | None, asker: str) -> str:
        url = f"{realm}{'&' if '?' in realm else '?'}{query}"

        def visit(hop: str) -> http.Reply:
            is_realm = web.shares_login(realm, hop)
            reply = self._get(hop, login if is_realm else None)
            if reply.status in (401, 403):
                reply.close()
                raise KubeError(f"{url}: HTTP {reply.status}.{self._login_hint(asker if is_realm else hop)}")
            return reply

        with self._follow(url, visit) as reply:
            body = reply.read(_DOCUMENT_LIMIT)
        with contextlib.suppress(ValueError, AttributeError, TypeError):
            granted = json.loads(body)
            if re.fullmatch(r"[!-~]+", token := granted.get("token") or granted.get("access_token")):
                return f"Bearer {token}"
        raise KubeError(f"{realm} did not answer the login with a token.")

    def _unreachable(self, url: str, error: Failed) -> KubeError:
        if isinstance(error.cause, ssl.SSLError):
            return KubeError(f"{url}: {error}. Give its ca, or plain_http, in kube_registries.")
        return super()._unreachable(url, error)

    def _refusal(self, url: str, hop: str, reply: http.Reply) -> str:
        hint = " Check the image's name and tag." if reply.status == 404 else ""
        return f"{url}: HTTP {reply.status}.{self._login_hint(hop) if reply.status in (401, 403) else hint}"

    def _login_hint(self, refuser: str) -> str:
        own = urlsplit(self._endpoint.url).netloc
        if not web.shares_login(self._endpoint.url, refuser):
            return (
                f" {own} redirects to {urlsplit(refuser).netloc}, which refuses and gets no login of another host. "
                "If it is a registry, list it as a mirror in kube_registries, with a login of its own."
            )
        verb = "Check the" if self._endpoint.login else "If the image exists, give a"
        return f" {verb} username and password for {own} in kube_registries."
