"""Single HTTP requests, and the rules for going from one to the next."""

from __future__ import annotations

import email.utils
import http.client
import re
import ssl
import string
import time
import urllib.request
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from typing import Any
from urllib.parse import quote, urljoin, urlsplit

from ..clients.tls import verify_like_go
from ..errors import KubeError

Reply = http.client.HTTPResponse

_AGENT = "baremetal.kube"
_PORTS = {"http": 80, "https": 443}
_REDIRECTS = (301, 302, 303, 307, 308)


def get(
    url: str, headers: Mapping[str, str], timeout: float, proxy: Mapping[str, str], tls: ssl.SSLContext | None
) -> Reply:
    """Return the reply to one request, whatever its status. Without `proxy`, the environment chooses one."""
    proxies = [_Proxies(proxy)] if proxy else []
    opener = urllib.request.build_opener(_AnyStatus, _Https(tls), *proxies)
    request = urllib.request.Request(url, headers={"User-Agent": _AGENT, **headers})
    reply: Reply = opener.open(request, timeout=timeout)
    return reply


def origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or _PORTS.get(parts.scheme)


def shares_login(site: str, url: str) -> bool:
    """A login goes only to the host and port that it is for, or from HTTP to HTTPS on that host's usual ports."""
    own = origin(site)
    return origin(url) == own or (own[0], own[2], origin(url)) == ("http", 80, ("https", own[1], 443))


def redirection(url: str, reply: Reply) -> str | None:
    """Return where a reply sends us. That never leaves HTTPS: the checksum comes the same way."""
    location = reply.headers.get("Location")
    if reply.status not in _REDIRECTS or not location:
        return None
    target = urljoin(url, quote(location.strip(), safe=string.punctuation, encoding="iso-8859-1"))
    scheme = urlsplit(target).scheme
    if scheme not in ("https", urlsplit(url).scheme):
        raise KubeError(f"{url.partition('?')[0]} redirects to {scheme}, which is not followed.")
    return target


def retry_after(reply: Reply) -> float | None:
    """Return the seconds for which a reply asks us to wait. A date is measured on the server's own clock."""
    value = reply.headers.get("Retry-After", "").strip()
    if re.fullmatch(r"[0-9]{1,10}", value):
        return int(value)
    then = _moment(value)
    return None if then is None else max(then - (_moment(reply.headers.get("Date", "")) or time.time()), 0)


def _moment(text: str) -> float | None:
    try:
        parts = email.utils.parsedate_tz(text)
        return email.utils.mktime_tz(parts) if parts else None
    except (ValueError, OverflowError, IndexError):
        return None


def default_tls() -> ssl.SSLContext:
    """Verify as containerd does."""
    context = ssl.create_default_context()
    verify_like_go(context)
    return context


class _AnyStatus(urllib.request.HTTPErrorProcessor):
    def http_response(self, request: urllib.request.Request, response: Reply) -> Reply:
        return response

    https_response = http_response


class _Https(urllib.request.HTTPSHandler):
    """Loading the system's CAs is slow, so it waits for a request that needs them."""

    def __init__(self, tls: ssl.SSLContext | None) -> None:
        urllib.request.AbstractHTTPHandler.__init__(self)
        self._tls = tls

    def https_open(self, req: urllib.request.Request) -> Reply:
        return self.do_open(http.client.HTTPSConnection, req, context=self._tls or default_tls())


class _Proxies(urllib.request.ProxyHandler):
    """Decides for each request, since a redirect may lead into no_proxy or out of it."""

    def __init__(self, proxy: Mapping[str, str]) -> None:
        super().__init__({scheme: proxy[key] for scheme in _PORTS if (key := f"{scheme}_proxy") in proxy})
        self._no_proxy = proxy.get("no_proxy", "")

    def proxy_open(self, req: urllib.request.Request, proxy: str, type: str) -> Any:
        site = urlsplit(req.full_url)
        if bypasses_proxy(site.hostname or "", self._no_proxy, site.port or _PORTS[site.scheme]):
            return None
        return super().proxy_open(req, proxy, type)


def bypasses_proxy(host: str, no_proxy: str, port: int | None = None) -> bool:
    """Match as Go does, so that downloads and containerd agree: by domain, address or CIDR, and port."""
    return any(_matches(host.lower(), port, entry.strip()) for entry in no_proxy.lower().split(",") if entry.strip())


def _matches(host: str, port: int | None, entry: str) -> bool:
    if with_port := re.fullmatch(r"(\[.+\]|[^:]+):([0-9]{1,5})", entry):
        return int(with_port[2]) == port and _matches(host, port, with_port[1])
    if entry == "*":
        return True
    try:
        return ip_address(host) in ip_network(entry.strip("[]"), strict=False)
    except ValueError:
        # With a leading dot, an entry stands for the subdomains alone.
        domain = entry.removeprefix("*")
        return host.endswith(domain) if domain.startswith(".") else f".{host}".endswith(f".{domain}")
