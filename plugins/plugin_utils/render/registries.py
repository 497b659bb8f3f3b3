"""One hosts.toml for each registry: its mirrors in order, then itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from ...module_utils import paths
from ...module_utils.clients.http import basic_authorization
from ...module_utils.system.changes import File
from ...module_utils.system.files import HEADER
from ..documents import toml_text

Registries = Mapping[str, Mapping[str, Any]]


def server_url(name: str, registry: Mapping[str, Any]) -> str:
    scheme = "http" if registry.get("plain_http") else "https"
    return f"{scheme}://{'registry-1.docker.io' if name == 'docker.io' else name}"


def _ca_path(name: str) -> str:
    return f"{paths.REGISTRY_DIR}/{name}/ca.crt"


def hosts_path(name: str) -> str:
    return f"{paths.REGISTRY_DIR}/{name}/hosts.toml"


def _trust(name: str, registry: Mapping[str, Any]) -> dict[str, Any]:
    trust = {"ca": _ca_path(name) if "ca" in registry else None, "skip_verify": registry.get("skip_verify")}
    return {key: value for key, value in trust.items() if value}


def _login(registry: Mapping[str, Any]) -> dict[str, Any]:
    if "username" not in registry:
        return {}
    return {"header": {"Authorization": basic_authorization(registry["username"], registry["password"])}}


def _mirror(url: str, name: str, registries: Registries) -> dict[str, Any]:
    """A registry's password never goes to its mirror: that takes the one from its own entry."""
    parts = urlsplit(url)
    own = registries.get(parts.netloc.lower(), {})
    return {
        "capabilities": ["pull", "resolve"],
        **({"override_path": True} if "/v2/" in parts.path else {}),
        **(_trust(name, registries[name]) | _trust(parts.netloc.lower(), own) if parts.scheme == "https" else {}),
        **_login(own),
    }


def files(registries: Registries) -> list[File]:
    result = []
    for name, registry in registries.items():
        if "ca" in registry:
            result.append(File(_ca_path(name), registry["ca"]))
    for name, registry in registries.items():
        document = {} if name == "_default" else {"server": server_url(name, registry)}
        document |= _trust(name, registry) | _login(registry)
        # Without this table, even an empty one, containerd before 2.0 ignores the whole file.
        hosts = {url: _mirror(url, name, registries) for url in registry.get("mirrors", [])}
        text = HEADER + toml_text.dump({**document, "host": hosts})
        result.append(File(hosts_path(name), text, 0o600, shared=True))
    return result
