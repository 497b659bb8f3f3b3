"""Reads manifests and blobs from a registry or its mirrors, as containerd would with kube_registries."""

from __future__ import annotations

import contextlib
import http.client
import io
import json
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import IO, Any
from urllib.parse import urlencode, urlsplit

from ...module_utils.api.tls import verify_like_go
from ...module_utils.binaries.download import Downloader, Proxies, Redirects
from ...module_utils.errors import KubeError
from ...module_utils.poller import NotYet
from ..render.registries import Registries, basic_authorization, server_url
from .reference import Reference

INDEX_TYPES = ("application/vnd.oci.image.index.v1+json", "application/vnd.docker.distribution.manifest.list.v2+json")
IMAGE_TYPES = ("application/vnd.oci.image.manifest.v1+json", "application/vnd.docker.distribution.manifest.v2+json")

_ACCEPT = ", ".join([*INDEX_TYPES, *IMAGE_TYPES, "*/*"])
_DOCUMENT_LIMIT = 4 << 20
_SILENCE = 20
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
            login=basic_authorization(own["username"], own["password"]) if "username" in own else None,
        )

    mirrors = [
        endpoint(url, registries.get(urlsplit(url).netloc.lower(), {}), f"?{urlencode({'ns': name})}")
        for url in registry.get("mirrors", [])
    ]
    return [*mirrors, endpoint(server_url(name, registry), registry)]


class Repository(Downloader):
    """One repository at one endpoint: the downloader, with a registry's trust and its way to log in."""

    def __init__(self, endpoint: Endpoint, image: Reference, timeout: float, proxy: Mapping[str, str]) -> None:
        super().__init__(timeout, proxy)
        self._endpoint = endpoint
        self._name = image.repository
        self._credential: str | None = None
        self._tls = _tls_context(endpoint)

    def document(self, kind: str, target: str) -> bytes:
        """Fetch something small from `manifests` or `blobs`."""
        content = io.BytesIO()
        self.save(self._url(kind, target), content, _DOCUMENT_LIMIT)
        return content.getvalue()

    def blob(self, digest: str, target: IO[bytes]) -> None:
        self.save_verified(self._url("blobs", digest), digest.removeprefix("sha256:"), target)

    def _url(self, kind: str, target: str) -> str:
        return f"{self._endpoint.url}/{self._name}/{kind}/{target}{self._endpoint.query}"

    def _open(self, url: str) -> http.client.HTTPResponse:
        try:
            try:
                return self._get(url, self._credential)
            except urllib.error.HTTPError as error:
                error.close()
                # Only the registry may ask for a login, not a server that it redirects to.
                if error.code != 401 or error.url != url:
                    raise
                self._credential = self._answer(error.headers.get("WWW-Authenticate", ""))
            return self._get(url, self._credential)
        except urllib.error.HTTPError as error:
            error.close()
            if error.code >= 500 or error.code == 429:
                raise NotYet(f"HTTP {error.code}") from None
            raise KubeError(f"{url}: HTTP {error.code}.{self._hint(error.code)}") from None
        except (OSError, http.client.HTTPException) as error:
            reason = getattr(error, "reason", error) if isinstance(error, urllib.error.URLError) else error
            if isinstance(reason, ssl.SSLError) and not isinstance(reason, ssl.SSLEOFError):
                raise KubeError(f"{url}: {reason}. Give its ca, or plain_http, in kube_registries.") from None
            raise NotYet(str(reason)) from None

    def _hint(self, status: int) -> str:
        if status not in (401, 403):
            return " Check the image's name and tag." if status == 404 else ""
        verb = "Check the" if self._endpoint.login else "If the image exists, give a"
        return f" {verb} username and password for {urlsplit(self._endpoint.url).netloc} in kube_registries."

    def _get(self, url: str, credential: str | None) -> http.client.HTTPResponse:
        request = urllib.request.Request(url, headers={"Accept": _ACCEPT})
        if credential:
            request.add_unredirected_header("Authorization", credential)
        proxies = [Proxies(self._proxy)] if self._proxy else []
        opener = urllib.request.build_opener(
            _ManifestRedirects, urllib.request.HTTPSHandler(context=self._tls), *proxies
        )
        reply: http.client.HTTPResponse = opener.open(request, timeout=self._deadline.allow(_SILENCE))
        return reply

    def _answer(self, challenge: str) -> str | None:
        """Return the Authorization header that meets a challenge."""
        if not challenge.lower().startswith("bearer "):
            return self._endpoint.login
        asked = {name.lower(): quoted or bare for name, quoted, bare in _PARAMETER.findall(challenge)}
        realm = asked.get("realm", "")
        if not realm.startswith(("https://", f"{urlsplit(self._endpoint.url).scheme}://")):
            raise KubeError(f"{self._endpoint.url} sends its logins to {realm!r}, which is not an HTTPS address.")
        query = {"scope": asked.get("scope") or f"repository:{self._name}:pull"}
        query |= {"service": asked["service"]} if "service" in asked else {}
        with self._get(f"{realm}{'&' if '?' in realm else '?'}{urlencode(query)}", self._endpoint.login) as reply:
            body = reply.read(_DOCUMENT_LIMIT)
        with contextlib.suppress(ValueError, AttributeError, TypeError):
            granted = json.loads(body)
            if re.fullmatch(r"[!-~]+", token := granted.get("token") or granted.get("access_token")):
                return f"Bearer {token}"
        raise KubeError(f"{realm} did not answer the login with a token.")


class _ManifestRedirects(Redirects):
    """registry.k8s.io redirects requests for manifests too, and the answer depends on what they accept."""

    def redirect_request(self, *arguments: Any, **options: Any) -> urllib.request.Request:
        request = super().redirect_request(*arguments, **options)
        request.add_header("Accept", _ACCEPT)
        return request


def _tls_context(endpoint: Endpoint) -> ssl.SSLContext:
    context = ssl.create_default_context()
    verify_like_go(context)
    for authority in endpoint.authorities:
        context.load_verify_locations(cadata=authority)
    if endpoint.skip_verify:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context
