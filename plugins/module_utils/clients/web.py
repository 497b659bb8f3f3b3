"""The rules for sites outside the cluster: which proxy to use, where to follow a redirect, and when to come again."""

from __future__ import annotations

import email.utils
import re
import ssl
import string
import time
import urllib.request
from collections.abc import Mapping
from ipaddress import ip_address, ip_network
from urllib.parse import quote, urljoin, urlsplit

from ..errors import KubeError
from .http import PORTS, Reply, Route

_REDIRECTS = (301, 302, 303, 307, 308)


def route(url: str, context: ssl.SSLContext | None, proxy: Mapping[str, str]) -> Route:
    """`proxy` has the keys http_proxy, https_proxy and no_proxy. If it is empty, the environment chooses.

    A site that the environment's no_proxy names is reached directly in either case.
    """
    scheme, host, port = origin(url)
    chosen = proxy.get(f"{scheme}_proxy") if proxy else urllib.request.getproxies().get(scheme)
    if (
        not chosen
        or bypasses_proxy(host or "", proxy.get("no_proxy", ""), port)
        or urllib.request.proxy_bypass(urlsplit(url).netloc)
    ):
        return Route(context)
    # In the environment, a proxy often lacks its scheme, and its password the percent signs.
    kind, _, rest = (chosen if "://" in chosen else f"http://{chosen}").partition("://")
    login, at, address = rest.rpartition("@")
    return Route(context, proxy_url=f"{kind}://{quote(login, safe='%:')}{at}{address}")


def origin(url: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or PORTS.get(parts.scheme)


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
