"""Downloads one file and verifies its checksum, in constant memory."""

from __future__ import annotations

import hashlib
import http.client
import re
import ssl
import urllib.error
import urllib.request
from collections.abc import Mapping
from io import BytesIO
from ipaddress import ip_address, ip_network
from typing import IO, Any
from urllib.parse import urlsplit

from ..api.tls import verify_like_go
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll

_CHUNK = 1 << 20
_CHECKSUM_FILE_LIMIT = 1 << 20
_SILENCE = 20
_TRIES = 3
_PORTS = {"http": 80, "https": 443}
_CHECKSUM_LINE = re.compile(r"([0-9a-fA-F]{64})(?:\s+\*?(\S+))?")


def parse_checksum(text: str, name: str) -> str | None:
    """Find a file's digest: a bare one, or among `digest name` lines, PGP clear-signed or not."""
    for line in text.splitlines():
        match = _CHECKSUM_LINE.fullmatch(line.strip())
        if match and (match[2] is None or match[2].rpartition("/")[2] == name):
            return match[1].lower()
    return None


def sha256_of(stream: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while chunk := stream.read(_CHUNK):
        digest.update(chunk)
    return digest.hexdigest()


class Downloader:
    """Fetches from one site. `proxy` has the keys http_proxy, https_proxy and no_proxy, or none."""

    def __init__(self, timeout: float, proxy: Mapping[str, str], authorization: str | None = None) -> None:
        self._deadline = Deadline(timeout)
        self._proxy = proxy
        self._authorization = authorization

    def published_checksum(self, checksum_url: str, name: str) -> str:
        text = BytesIO()
        self.save(checksum_url, text, _CHECKSUM_FILE_LIMIT)
        found = parse_checksum(text.getvalue().decode("utf-8-sig", errors="replace"), name)
        if not found:
            raise KubeError(f"{checksum_url} holds no SHA-256 checksum for {name}.")
        return found

    def save_verified(self, url: str, sha256: str, target: IO[bytes]) -> None:
        self.save(url, target)
        target.seek(0)
        found = sha256_of(target)
        if found != sha256:
            raise KubeError(f"{url} has checksum {found}, not the expected {sha256}. The download was discarded.")
        target.seek(0)

    def save(self, url: str, target: IO[bytes], limit: float = float("inf")) -> None:
        """Fetch a URL, trying again after a fault that may pass."""
        faults: list[NotYet] = []

        def once() -> None:
            try:
                self._copy(url, target, limit)
            except NotYet as fault:
                faults.append(fault)
                if len(faults) == _TRIES:
                    raise KubeError(f"Cannot download {url} in {_TRIES} tries: {fault}") from None
                raise

        poll(once, f"the download of {url} (kube_download_timeout)", self._deadline, interval=1)

    def _copy(self, url: str, target: IO[bytes], limit: float) -> None:
        target.seek(0)
        target.truncate()
        with self._open(url) as reply:
            while chunk := self._read(reply):
                try:
                    # An unbuffered file takes what fits, and reports a full disk only at the next write.
                    while chunk:
                        chunk = chunk[target.write(chunk) :]
                    target.flush()
                except OSError as error:
                    raise KubeError(f"Cannot store the download of {url}: {error.strerror}.") from error
                if target.tell() > limit:
                    raise KubeError(f"{url} is larger than the {limit} bytes that such a file can have.")
            announced = reply.headers.get("Content-Length", "")
        if announced.isdigit() and int(announced) != target.tell():
            raise NotYet(f"the download was cut after {target.tell()} of {announced} bytes")

    def _read(self, reply: http.client.HTTPResponse) -> bytes:
        if not self._deadline.remaining:
            raise NotYet("the download is too slow")
        try:
            return reply.read1(_CHUNK)
        except (OSError, http.client.HTTPException) as error:
            raise NotYet(f"the download was cut: {error!r}") from None

    def _open(self, url: str) -> http.client.HTTPResponse:
        request = urllib.request.Request(url)
        if self._authorization:
            request.add_unredirected_header("Authorization", self._authorization)
        # Without settings of ours, the environment chooses the proxy.
        proxies = [Proxies(self._proxy)] if self._proxy else []
        opener = urllib.request.build_opener(Redirects, Https, *proxies)
        try:
            reply: http.client.HTTPResponse = opener.open(request, timeout=self._deadline.allow(_SILENCE))
        except urllib.error.HTTPError as error:
            error.close()
            if error.code >= 500 or error.code == 429:
                raise NotYet(f"HTTP {error.code}") from None
            hint = " Check that this version exists, and the base URL." if error.code == 404 else ""
            raise KubeError(f"Cannot download {url}: HTTP {error.code} {error.reason}.{hint}") from None
        except (OSError, http.client.HTTPException) as error:
            raise NotYet(str(getattr(error, "reason", error))) from None
        except ValueError as error:
            raise KubeError(f"Cannot download {url}: {error}.") from None
        return reply


class Https(urllib.request.HTTPSHandler):
    """Verifies as containerd does. Loading the system's CAs is slow, so it waits for a request that needs them."""

    def __init__(self) -> None:
        urllib.request.AbstractHTTPHandler.__init__(self)

    def https_open(self, req: urllib.request.Request) -> http.client.HTTPResponse:
        context = ssl.create_default_context()
        verify_like_go(context)
        return self.do_open(http.client.HTTPSConnection, req, context=context)


class Redirects(urllib.request.HTTPRedirectHandler):
    """Carries no credential to the next address, and never leaves HTTPS: the checksum comes the same way."""

    def redirect_request(
        self, req: urllib.request.Request, fp: IO[bytes], code: int, msg: str, headers: Any, newurl: str
    ) -> urllib.request.Request:
        scheme = urlsplit(newurl).scheme
        if scheme not in ("https", urlsplit(req.full_url).scheme):
            fp.close()
            raise KubeError(f"{req.full_url.partition('?')[0]} redirects to {scheme}, which is not followed.")
        return urllib.request.Request(newurl)


class Proxies(urllib.request.ProxyHandler):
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
