"""The options that say how to reach Cilium's etcd."""

from __future__ import annotations

import re
from typing import Any

from ..clients import kubeconfig
from ..clients.etcd import Client, Login, Store
from ..errors import KubeError
from ..findings import Findings
from ..options import each, entries

FILES = {"ca_file": "certificate-authority", "cert_file": "client-certificate", "key_file": "client-key"}

_DENIED = (
    "The etcd user is username or else the common name in cert_file. "
    "Give it a role that may read and write under cilium/state/."
)


def _endpoint(text: str) -> str:
    if "@" in text:
        raise KubeError("One has a user name in its URL. Give https://HOST:PORT.")
    match = re.fullmatch(r"(https://(?:[A-Za-z0-9._-]+|\[[0-9A-Fa-f:]+\]):([0-9]{1,5}))/?", text)
    if not match or not 0 < int(match[2]) < 65536:
        raise KubeError(f"{text!r} is not an etcd endpoint. Give one such as https://10.0.0.1:2379.")
    return match[1]


def endpoints(values: Any) -> list[str]:
    if not entries(values):
        raise KubeError("There is none. Give at least one, such as https://10.0.0.1:2379.")
    return each(_endpoint, entries(values))


def check_credentials(params: dict[str, Any], findings: Findings) -> None:
    """A client shows a certificate, a password, or both."""
    needs_certificate = params["cert_file"] or params["key_file"] or not params["username"]
    for option in FILES if needs_certificate else ["ca_file"]:
        if not (params[option] or "").strip():
            findings.problem(option, "It is empty. Give the path of a PEM file.")
    for option, other in (("username", "password"), ("password", "username")):
        if params[other] and not params[option]:
            findings.problem(option, f"It is empty, and {other} is set. Give both or neither.")


def store(urls: list[str], params: dict[str, Any], findings: Findings) -> Store:
    ca, certificate, key = (
        findings.check(option, kubeconfig.pem_file, params[option], kind) if params[option] else ""
        for option, kind in FILES.items()
    )
    if not (urls and ca) or certificate is None or key is None or bool(certificate) != bool(key):
        return Store([])
    config = kubeconfig.Kubeconfig(urls[0], ca, certificate, key)
    context = findings.check(", ".join(FILES), config.tls_context)
    login = Login(params["username"], params["password"]) if params["username"] else None
    members = [Client(url, context, params["tls_server_name"] or "", login) for url in urls] if context else []
    return Store(members, _DENIED)
