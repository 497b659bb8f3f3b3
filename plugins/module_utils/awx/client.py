"""Talks to AWX's REST API."""

from __future__ import annotations

import base64
import http.client
import json
import ssl
import urllib.error
import urllib.parse
import urllib.request
from collections.abc import Mapping
from typing import Any

from ..clients.tls import verify_like_go
from ..errors import KubeError

_HINTS = {
    401: "Check CONTROLLER_OAUTH_TOKEN, or CONTROLLER_USERNAME and CONTROLLER_PASSWORD.",
    403: "Credential types take a system administrator, and the rest an administrator of the organization.",
}


class _NoRedirects(urllib.request.HTTPRedirectHandler):
    """A redirect would take the credential along, or turn a write into a GET."""

    def redirect_request(self, *arguments: Any, **options: Any) -> None:
        return None


class Client:
    def __init__(self, options: Mapping[str, Any]) -> None:
        host = options["host"].strip().rstrip("/")
        self._base = f"{host if '://' in host else f'https://{host}'}/api/v2/"
        self._opener = urllib.request.build_opener(_NoRedirects, urllib.request.HTTPSHandler(context=_tls(options)))
        if options["token"]:
            self._authorization = f"Bearer {options['token'].strip()}"
        else:
            pair = f"{options['username']}:{options['password']}"
            self._authorization = f"Basic {base64.b64encode(pair.encode()).decode()}"

    def request(self, method: str, path: str, body: Mapping[str, Any] | None = None) -> Any:
        url = self._base + path
        headers = {"Authorization": self._authorization, "Content-Type": "application/json"}
        data = None if body is None else json.dumps(body).encode()
        try:
            with self._opener.open(urllib.request.Request(url, data, headers, method=method), timeout=60) as reply:
                return json.loads(reply.read() or b"null")
        except urllib.error.HTTPError as error:
            raise KubeError(f"AWX answered {method} {url} with {error.code}. {_explanation(error)}") from None
        except (OSError, http.client.HTTPException) as error:
            raise KubeError(f"{method} {url} failed: {getattr(error, 'reason', error)}") from None
        except ValueError:
            raise KubeError(f"{method} {url} gave no JSON. Check that CONTROLLER_HOST is AWX's address.") from None

    def page(self, path: str, **query: Any) -> list[dict[str, Any]]:
        """Return the first entries of a list. Every list asked for here is far shorter than a page."""
        reply = self.request("GET", f"{path}?{urllib.parse.urlencode({'page_size': 200, **query})}")
        if not isinstance(reply, dict) or "results" not in reply:
            raise KubeError(f"{self._base}{path} is not a list of AWX's. Check that CONTROLLER_HOST is its address.")
        return list(reply["results"])


def _tls(options: Mapping[str, Any]) -> ssl.SSLContext:
    try:
        context = ssl.create_default_context(cafile=options["ca_path"] or None)
    except OSError as error:
        raise KubeError(f"CONTROLLER_CA_PATH: {options['ca_path']} is no file of PEM certificates: {error}") from None
    verify_like_go(context)
    if not options["validate_certs"]:
        context.check_hostname = False
        context.verify_mode = ssl.CERT_NONE
    return context


def _explanation(error: urllib.error.HTTPError) -> str:
    if location := error.headers.get("Location"):
        return f"It redirects to {location}. Give the final address as CONTROLLER_HOST."
    is_json = error.headers.get_content_type() == "application/json"
    detail = error.read(2000).decode(errors="replace") if is_json else error.reason
    return f"{detail} {_HINTS.get(error.code, '')}".strip()
