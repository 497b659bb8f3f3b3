"""A small client for the Kubernetes API. Each request has its own connection and one time limit."""

from __future__ import annotations

import contextlib
import email.utils
import json
import math
import os
from collections.abc import Generator, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any
from urllib.parse import urlencode, urlsplit

from ..errors import KubeError
from ..poller import Deadline
from ..redact import redact
from . import http, kubeconfig
from .channel import Failed
from .document import is_deeper

if TYPE_CHECKING:
    from typing_extensions import Self

Json = dict[str, Any]
Query = Mapping[str, object]

MAX_REPLY_BYTES = 128 * 1024 * 1024
MAX_EVENT_BYTES = 4 * 1024 * 1024
MAX_REPLY_DEPTH = 200
MAX_RETRIES = 10
_MAX_ERROR_BYTES = 65536
# How long after a watch should have ended its connection counts as dead.
_WATCH_GRACE = 2
_APPLY = "APPLY"
_PATCHES = {"PATCH": ("PATCH", "application/merge-patch+json"), _APPLY: ("PATCH", "application/apply-patch+yaml")}


class ApiError(KubeError):
    """The server refused. `status` is the HTTP code, and `reason` and `causes` are words such as NotFound."""

    def __init__(self, message: str, status: int, reason: str, causes: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason
        self.causes = causes


class Unreachable(KubeError):
    """No proper answer came: the connection, the proxy or TLS failed, or time ran out."""


class Untrusted(Unreachable):
    """One side of the connection rejected the other's certificate."""


@contextlib.contextmanager
def ignoring(status: int) -> Iterator[None]:
    """Go on after a refusal with this HTTP code."""
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise


class Client:
    """Holds no state between requests, so threads can share it."""

    def __init__(
        self, config: kubeconfig.Kubeconfig, title: str = "the API server", accept: str = "application/json"
    ) -> None:
        self.server = config.server
        self._title = title
        self._config = config
        context = config.tls_context() if urlsplit(config.server).scheme == "https" else None
        proxy_context = config.tls_context(for_proxy=True) if urlsplit(config.proxy_url).scheme == "https" else None
        self._route = http.Route(context, config.tls_server_name, config.proxy_url, proxy_context)
        self._headers = {"Accept": f"{accept}, */*"}
        # As with kubectl, credentials never travel without TLS.
        if context and config.token:
            self._headers["Authorization"] = f"Bearer {config.token}"
        elif context and config.username:
            self._headers["Authorization"] = http.basic_authorization(config.username, config.password)

    @classmethod
    def from_kubeconfig(cls, path: str | os.PathLike[str]) -> Self:
        return cls(kubeconfig.load(path))

    def get(self, path: str, query: Query | None = None, timeout: float = 10) -> Json:
        return self._object(self._call("GET", path, query, timeout))

    def find(self, path: str, timeout: float = 10) -> Json | None:
        """Return an object, or None if the server says 404. Any other refusal is an error."""
        with ignoring(404):
            return self.get(path, timeout=timeout)
        return None

    def clock(self, timeout: float = 10) -> float:
        """Return the server's time, in whole seconds since 1970."""
        with self._reply("GET", "/version", None, timeout) as reply:
            if parts := email.utils.parsedate_tz(reply.getheader("Date") or ""):
                return email.utils.mktime_tz(parts)
        raise Unreachable(f"{self.server} did not say what time it is. Is it an API server?")

    def text(self, path: str, timeout: float = 10) -> str:
        return self._call("GET", path, None, timeout).decode(errors="replace")

    def create(self, path: str, body: Json, query: Query | None = None, timeout: float = 10) -> Json:
        return self._object(self._call("POST", path, query, timeout, body))

    def replace(self, path: str, body: Json, query: Query | None = None, timeout: float = 10) -> Json:
        return self._object(self._call("PUT", path, query, timeout, body))

    def merge_patch(self, path: str, body: Json, query: Query | None = None, timeout: float = 10) -> Json:
        return self._object(self._call("PATCH", path, query, timeout, body))

    def apply(self, path: str, body: Json, query: Query, timeout: float = 30) -> Json:
        return self._object(self._call(_APPLY, path, query, timeout, body))

    def delete(self, path: str, query: Query | None = None, timeout: float = 10, body: Json | None = None) -> Json:
        return self._object(self._call("DELETE", path, query, timeout, body))

    def watch(
        self, path: str, resource_version: str, query: Query | None = None, timeout: float = 60
    ) -> Generator[Json, None, None]:
        """Yield a collection's events after a version, bookmarks included, for about `timeout` seconds.

        An ERROR event raises ApiError, so 410 looks the same whichever way it arrives.
        """
        seconds = max(1, math.ceil(timeout))
        query = {
            **(query or {}),
            "watch": 1,
            "resourceVersion": resource_version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": seconds,
        }
        with self._reply("GET", path, query, seconds + _WATCH_GRACE) as reply:
            while line := reply.readline(MAX_EVENT_BYTES + 1):
                if len(line) > MAX_EVENT_BYTES:
                    raise self._too_large(MAX_EVENT_BYTES)
                event = self._object(line)
                if not isinstance(event.get("object"), dict):
                    raise Unreachable(f"{self.server} sent something other than a watch event.")
                if event.get("type") == "ERROR":
                    code = event["object"].get("code")
                    status = code if isinstance(code, int) else 500
                    raise self._refusal(f"the watch of {path}", status, json.dumps(event["object"]).encode())
                yield event

    def _call(self, method: str, path: str, query: Query | None, timeout: float, body: Json | None = None) -> bytes:
        with self._reply(method, path, query, timeout, body) as reply:
            if (content := http.read(reply, MAX_REPLY_BYTES)) is None:
                raise self._too_large(MAX_REPLY_BYTES)
            return content

    @contextlib.contextmanager
    def _reply(
        self, method: str, path: str, query: Query | None, timeout: float, body: Json | None = None
    ) -> Iterator[http.Reply]:
        """Yield a successful reply, having retried as often as the server asks and time allows."""
        deadline = Deadline(timeout)
        url = self.server + path + (f"?{urlencode(query)}" if query else "")
        method, kind = _PATCHES.get(method, (method, "application/json"))
        headers = self._headers if body is None else {**self._headers, "Content-Type": kind}
        content = None if body is None else json.dumps(body).encode()
        for retries in range(MAX_RETRIES + 1):
            with self._failures(deadline), http.request(method, url, deadline, self._route, headers, content) as reply:
                if 200 <= reply.status < 300:
                    yield reply
                    return
                refusal = self._refusal(f"{method} {path}", reply.status, reply.read(_MAX_ERROR_BYTES))
            pause = _retry_after(reply)
            # The next try needs some time to be answered; without it, the refusal is the better news.
            if pause is None or retries == MAX_RETRIES or pause + 0.5 > deadline.remaining:
                raise refusal
            deadline.pause(pause)

    @contextlib.contextmanager
    def _failures(self, deadline: Deadline) -> Iterator[None]:
        try:
            with http.failures(deadline):
                yield
        except Failed as error:
            proxy = urlsplit(self._route.proxy_url).netloc.rpartition("@")[2]
            via = f" through the proxy {proxy}" if proxy else ""
            kind = Untrusted if error.is_about_certificate else Unreachable
            raise kind(f"Cannot reach {self._title} {self.server}{via}: {self._redact(str(error))}.") from None

    def _too_large(self, limit: int) -> Unreachable:
        return Unreachable(f"{self.server} sent a reply of more than {limit} bytes.")

    def _object(self, content: bytes) -> Json:
        value = _json(content)
        if value is None:
            raise Unreachable(f"{self.server} did not answer with a JSON object. Is it an API server?")
        if is_deeper(value, MAX_REPLY_DEPTH):
            raise Unreachable(f"{self.server} sent a reply that is nested more than {MAX_REPLY_DEPTH} levels deep.")
        return value

    def _refusal(self, request: str, status: int, content: bytes) -> ApiError:
        details = _json(content) or {}
        reason = str(details.get("reason") or http.REASONS.get(status, "").replace(" ", ""))
        text = str(details.get("message") or content.decode(errors="replace"))
        # A failed health check lists every passed check too.
        lines = [line.strip() for line in self._redact(text).splitlines() if not line.startswith("[+]")]
        message = f"{self.server} answered {request} with {status} {reason}: {' '.join(lines)[:1000]}"
        try:
            causes = [str(cause["reason"]) for cause in details["details"]["causes"]]
        except (KeyError, TypeError):
            causes = []
        return ApiError(message.rstrip(": "), status, reason, causes)

    def _redact(self, text: str) -> str:
        return redact(text, [self._config.token, self._config.password])


def _json(content: bytes) -> Json | None:
    try:
        value = json.loads(content)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None


def _retry_after(reply: http.Reply) -> int | None:
    seconds = (reply.getheader("Retry-After") or "").strip()
    may_pass = reply.status == 429 or reply.status >= 500
    return int(seconds) if may_pass and seconds.isdecimal() and len(seconds) < 10 else None
