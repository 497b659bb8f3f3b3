"""Asks a health endpoint of a process on this host."""

from __future__ import annotations

import http.client
import ssl
import urllib.error
import urllib.request

from ..poller import NotYet


def require_healthy(url: str) -> None:
    """Raise NotYet unless the URL answers 200. No credential is sent, so the certificate is not checked."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    context.verify_mode = ssl.CERT_NONE
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=context))
    try:
        opener.open(url, timeout=3).close()
    except urllib.error.URLError as error:
        raise NotYet(f"{url}: {error.reason}") from None
    except (OSError, http.client.HTTPException) as error:
        raise NotYet(f"{url}: {error}") from None


def host_port(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"
