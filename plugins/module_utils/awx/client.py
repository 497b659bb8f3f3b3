"""Talks to AWX's REST API."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlencode

from ..clients import http, tls, web
from ..clients.channel import Failed
from ..errors import KubeError
from ..poller import Deadline

_HINTS = {
    401: "Check CONTROLLER_OAUTH_TOKEN, or CONTROLLER_USERNAME and CONTROLLER_PASSWORD.",
    403: "Credential types take a system administrator, and the rest an administrator of the organization.",
    404: "For Automation Platform 2.5 and later, set CONTROLLER_OPTIONAL_API_URLPATTERN_PREFIX to /api/controller/.",
}


class Rejected(KubeError):
    def __init__(self, message: str, status: int) -> None:
        super().__init__(message)
        self.status = status


class Client:
    def __init__(self, options: Mapping[str, Any]) -> None:
        host = options["host"].strip().rstrip("/")
        prefix = options["api_prefix"].strip().strip("/") or "api"
        self._base = f"{host if '://' in host else f'https://{host}'}/{prefix}/v2/"
        try:
            self._tls = tls.context(ca_file=options["ca_path"] or "", insecure=not options["validate_certs"])
        except OSError as error:
            path = options["ca_path"]
            raise KubeError(f"CONTROLLER_CA_PATH: {path} is no file of PEM certificates: {error}") from None
        if options["token"]:
            self._authorization = f"Bearer {options['token'].strip()}"
        else:
            self._authorization = http.basic_authorization(options["username"], options["password"])

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        """A redirect is not followed: it would take the credential along, or turn a write into a GET."""
        url, deadline = self._base + path, Deadline(60)
        headers = {"Authorization": self._authorization, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with http.failures(deadline):
                route = web.route(url, self._tls, {})
                with http.request(method, url, deadline, route, headers, data) as reply:
                    if not 200 <= reply.status < 300:
                        message = f"AWX answered {method} {url} with {reply.status}. {_explanation(reply)}"
                        raise Rejected(message, reply.status)
                    content = reply.read()
            return json.loads(content or b"null")
        except Failed as error:
            raise KubeError(f"{method} {url} failed: {error}") from None
        except ValueError:
            raise KubeError(f"{method} {url} gave no JSON. Check that CONTROLLER_HOST is AWX's address.") from None

    def page(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Return the first entries of a list. Every list asked for here is far shorter than a page."""
        reply = self.request("GET", f"{path}?{urlencode({'page_size': 200, **query})}")
        if not isinstance(reply, dict) or "results" not in reply:
            raise KubeError(f"{self._base}{path} is not a list of AWX's. Check that CONTROLLER_HOST is its address.")
        return list(reply["results"])


def _explanation(reply: http.Reply) -> str:
    if location := reply.headers.get("Location"):
        return f"It redirects to {location}. Give the final address as CONTROLLER_HOST."
    is_json = reply.headers.get_content_type() == "application/json"
    detail = reply.read(2000).decode(errors="replace") if is_json else reply.reason
    return f"{detail} {_HINTS.get(reply.status, '')}".strip()
