"""Downloads one file and verifies its checksum, in constant memory."""

from __future__ import annotations

import hashlib
import os
import re
import ssl
import urllib.request
from collections.abc import Callable, Mapping
from io import BytesIO
from typing import IO, cast
from urllib.parse import urlsplit

from ..clients import http, web
from ..clients.channel import Failed
from ..errors import KubeError
from ..poller import Deadline, NotYet, poll

_CHUNK = 1 << 20
_CHECKSUM_FILE_LIMIT = 1 << 20
_SILENCE = 20
_INTERVAL = 1
_TRIES = 3
_TRIES_WHEN_ASKED = 10
_REDIRECTS = 10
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


class _Throttled(NotYet):
    """The server said when to come again."""

    def __init__(self, status: int, seconds: float) -> None:
        super().__init__(f"HTTP {status}, with a request to wait {seconds:.0f} s")
        self.seconds = seconds


class Downloader:
    """Fetches from one site. `proxy` has the keys http_proxy, https_proxy and no_proxy, or none."""

    def __init__(self, timeout: float, proxy: Mapping[str, str], authorization: str | None = None) -> None:
        self._deadline = Deadline(timeout)
        # For the head of each reply, and then for each piece of its body.
        self._patience = Deadline(_SILENCE)
        self._proxy = proxy
        self._authorization = authorization
        self._tls: ssl.SSLContext | None = None
        self._headers: dict[str, str] = {}

    def published_checksum(self, checksum_url: str, name: str) -> str:
        text = BytesIO()
        self.save(checksum_url, text, _CHECKSUM_FILE_LIMIT)
        found = parse_checksum(text.getvalue().decode("utf-8-sig", errors="replace"), name)
        if not found:
            raise KubeError(f"{checksum_url} holds no SHA-256 checksum for {name}.")
        return found

    def save_verified(self, url: str, sha256: str, target: IO[bytes], hint: str = "") -> None:
        self.save(url, target)
        target.seek(0)
        found = sha256_of(target)
        if found != sha256:
            raise KubeError(f"{url} has checksum {found}, not the expected {sha256}. The download was discarded.{hint}")
        target.seek(0)

    def require(self, url: str) -> None:
        """Ask once, and read nothing of the file. A fault that may pass raises NotYet."""
        if urlsplit(url).scheme == "file" and not os.path.isfile(urllib.request.url2pathname(urlsplit(url).path)):
            raise KubeError(f"Cannot download {url}: there is no such file.")
        self._headers = {**self._headers, "Range": "bytes=0-0"}
        self._open(url).close()

    def save(self, url: str, target: IO[bytes], limit: float = float("inf")) -> None:
        """Fetch a URL, trying again after a fault that may pass."""
        faults: list[NotYet] = []

        def once() -> None:
            try:
                self._copy(url, target, limit)
            except NotYet as fault:
                faults.append(fault)
                unannounced = [earlier for earlier in faults if not isinstance(earlier, _Throttled)]
                if len(unannounced) == _TRIES or len(faults) == _TRIES_WHEN_ASKED:
                    raise KubeError(f"Cannot download {url} in {len(faults)} tries: {fault}") from None
                if isinstance(fault, _Throttled):
                    if fault.seconds >= self._deadline.remaining:
                        raise KubeError(
                            f"Cannot download {url}: {fault}, which is more than is left of kube_download_timeout. "
                            "Try again later, raise it, or use a mirror."
                        ) from None
                    self._deadline.pause(max(fault.seconds - _INTERVAL, 0))
                raise

        poll(once, f"the download of {url} (kube_download_timeout)", self._deadline, _INTERVAL)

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

    def _read(self, reply: http.Reply) -> bytes:
        if not self._deadline.remaining:
            raise NotYet("the download is too slow")
        self._patience.renew()
        try:
            with http.failures(self._patience):
                return reply.read1(_CHUNK)
        except Failed as error:
            raise NotYet(f"the download was cut: {error}") from None

    def _open(self, url: str) -> http.Reply:
        try:
            with http.failures(self._patience):
                return self._follow(url, lambda hop: self._visit(url, hop))
        except Failed as error:
            raise self._unreachable(url, error) from None

    def _follow(self, url: str, visit: Callable[[str], http.Reply]) -> http.Reply:
        """Return the successful reply at the end of the redirects. `visit` decides each hop's credential."""
        hop = url
        for _ in range(_REDIRECTS + 1):
            reply = visit(hop)
            # A file has no status.
            if reply.status is None or 200 <= reply.status < 300:
                return reply
            reply.close()
            if reply.status >= 500 or reply.status == 429:
                seconds = web.retry_after(reply)
                raise NotYet(f"HTTP {reply.status}") if seconds is None else _Throttled(reply.status, seconds)
            following = web.redirection(hop, reply)
            if following is None:
                raise KubeError(self._refusal(url, hop, reply))
            hop = following
        raise KubeError(f"Cannot download {url}: it redirects more than {_REDIRECTS} times.")

    def _get(self, url: str, authorization: str | None) -> http.Reply:
        if urlsplit(url).scheme == "file":
            return cast(http.Reply, urllib.request.urlopen(url))
        headers = {**self._headers, "Authorization": authorization} if authorization else self._headers
        route = web.route(url, self._tls, self._proxy)
        self._patience.seconds = self._deadline.allow(_SILENCE)
        self._patience.renew()
        return http.request("GET", url, self._patience, route, headers)

    def _visit(self, url: str, hop: str) -> http.Reply:
        return self._get(hop, self._authorization if web.shares_login(url, hop) else None)

    def _unreachable(self, url: str, error: Failed) -> KubeError:
        is_malformed = isinstance(error.cause, ValueError) and not isinstance(error.cause, OSError)
        return KubeError(f"Cannot download {url}: {error}.") if is_malformed else NotYet(str(error))

    def _refusal(self, url: str, hop: str, reply: http.Reply) -> str:
        hint = ""
        if reply.status == 404:
            hint = " Check that this version exists, and the base URL."
        elif reply.status in (401, 403) and not web.shares_login(url, hop):
            hint = (
                f" That came from {urlsplit(hop).netloc}, to which it redirects and which gets no login. "
                "If that site needs one, make it the base URL."
            )
        elif reply.status == 401:
            hint = " Check the user name and password in the base URL."
        return f"Cannot download {url}: HTTP {reply.status} {reply.reason}.{hint}"
