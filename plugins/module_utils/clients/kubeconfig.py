"""Reads the server and the credentials of a kubeconfig's context."""

from __future__ import annotations

import base64
import contextlib
import os
import re
import ssl
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, TypeVar, Union
from urllib.parse import urlsplit

from .. import pem
from .. import text as saved
from ..errors import KubeError
from . import document, tls
from .document import Unsupported

T = TypeVar("T")


class NotWritten(KubeError):
    """The kubeconfig is missing or empty."""


@dataclass(frozen=True)
class Kubeconfig:
    """One context, with the files it names already read. What is not set is empty."""

    server: str
    ca_pem: str = field(default="", repr=False)
    client_certificate_pem: str = field(default="", repr=False)
    client_key_pem: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    username: str = ""
    password: str = field(default="", repr=False)
    tls_server_name: str = ""
    insecure: bool = False
    proxy_url: str = field(default="", repr=False)

    def tls_context(self, for_proxy: bool = False) -> ssl.SSLContext:
        """A proxy may also have a certificate of the system's authorities, and is shown none."""
        try:
            context = tls.context(self.ca_pem, with_system=for_proxy, insecure=self.insecure)
        except OSError as error:
            raise KubeError(f"The certificate authority for {self.server} is damaged: {error}") from None
        try:
            if self.client_certificate_pem and not for_proxy:
                tls.show(context, self.client_certificate_pem, self.client_key_pem)
        except OSError as error:
            raise KubeError(
                f"The client certificate and key for {self.server} are damaged, encrypted or not a pair: {error}"
            ) from None
        return context


@dataclass(frozen=True)
class InContext:
    """The path of a kubeconfig, with the context to use in place of its current one."""

    path: str
    context: str

    def __fspath__(self) -> str:
        return self.path


# The path of a kubeconfig, or that with a context.
Credential = Union[str, InContext]


def load(path: str | os.PathLike[str]) -> Kubeconfig:
    return parse(_content(os.fspath(path)), os.fspath(path), path.context if isinstance(path, InContext) else "")


def parse(content: bytes, path: str, context: str = "") -> Kubeconfig:
    """Read the content of the kubeconfig at `path`, to which the files it names are relative."""
    return _read(content, path, lambda data, directory: of_context(data, context, directory))


def places(path: str) -> tuple[str, dict[str, Kubeconfig]]:
    """Return the name of the current context, and the server and the CA of each context that has sound ones."""

    def read(data: dict[str, Any], directory: str) -> tuple[str, dict[str, Kubeconfig]]:
        found = {}
        for name in section(data, "context"):
            with contextlib.suppress(KubeError):
                cluster = _entry(data, "cluster", _name(_entry(data, "context", name).get("cluster")))
                authority = _pem(cluster, "certificate-authority", directory)
                found[name] = Kubeconfig(_server(_text(cluster, "server")), authority)
        return _current(data), found

    return _read(_content(path), path, read)


def _content(path: str) -> bytes:
    try:
        return saved.content(path)
    except (FileNotFoundError, NotADirectoryError):
        raise NotWritten(f"The kubeconfig {path} does not exist.") from None
    except OSError as error:
        raise KubeError(f"Cannot read the kubeconfig {path}: {error.strerror}.") from None


def _read(content: bytes, path: str, take: Callable[[dict[str, Any], str], T]) -> T:
    text = content.decode("utf-8-sig", errors="replace")
    try:
        if text.strip():
            data = document.parse(content, path)
            if not isinstance(data, dict):
                raise KubeError("it is not a mapping of clusters, users and contexts.")
            return take(data, os.path.dirname(os.path.abspath(path)))
    except KubeError as error:
        message = f"Cannot use the kubeconfig {path}: {error} {document.pasted(text) or ''}"
        raise type(error)(message.rstrip()) from None
    raise NotWritten(f"The kubeconfig {path} is empty.")


def _current(data: dict[str, Any]) -> str:
    contexts = section(data, "context")
    return _name(data.get("current-context")) or (next(iter(contexts)) if len(contexts) == 1 else "")


def of_context(data: dict[str, Any], name: str, directory: str) -> Kubeconfig:
    """With no name, it is the current context."""
    name, contexts = name or _current(data), section(data, "context")
    if not name and len(contexts) != 1:
        raise KubeError(f"it has no current-context. Its contexts are: {_listed(contexts)}.")
    context = _entry(data, "context", name)
    cluster = _entry(data, "cluster", _name(context.get("cluster")))
    user = _entry(data, "user", _name(context["user"])) if context.get("user") else {}

    insecure = cluster.get("insecure-skip-tls-verify") or False
    if not isinstance(insecure, bool):
        raise KubeError("insecure-skip-tls-verify must be true or false, without quotes.")
    config = Kubeconfig(
        server=_server(_text(cluster, "server")),
        ca_pem=_pem(cluster, "certificate-authority", directory),
        client_certificate_pem=_pem(user, "client-certificate", directory),
        client_key_pem=_pem(user, "client-key", directory),
        token=_token(user, directory),
        username=_text(user, "username"),
        password=_text(user, "password"),
        tls_server_name=_text(cluster, "tls-server-name"),
        insecure=insecure,
        proxy_url=_proxy(_text(cluster, "proxy-url")),
    )
    _check_together(config, user)
    return config


def _check_together(config: Kubeconfig, user: dict[str, Any]) -> None:
    for key in ("exec", "auth-provider", "as", "as-groups"):
        if user.get(key):
            raise Unsupported(
                f"its user has `{key}`, which is not supported. "
                "Give a kubeconfig whose user has only a client certificate or a token."
            )
    if config.insecure and config.ca_pem:
        raise KubeError("it has both insecure-skip-tls-verify and a certificate authority. Keep one.")
    if bool(config.client_certificate_pem) != bool(config.client_key_pem):
        raise KubeError("its user needs both a client-certificate and a client-key, but has only one.")


def _name(value: object) -> str:
    return str(value) if isinstance(value, (str, int)) else ""


def _listed(entries: dict[str, Any]) -> str:
    return ", ".join(map(repr, entries)) or "none"


def section(data: dict[str, Any], kind: str) -> dict[str, Any]:
    """Return the clusters, users or contexts by name."""
    items = data.get(f"{kind}s") or []
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        raise KubeError(f"`{kind}s` is not a list of named entries.")
    entries = {_name(item.get("name")): item.get(kind) or {} for item in items}
    if len(entries) < len(items):
        raise KubeError(f"two of its {kind}s have the same name.")
    return entries


def _entry(data: dict[str, Any], kind: str, name: str) -> dict[str, Any]:
    entries = section(data, kind)
    entry = entries.get(name)
    if not isinstance(entry, dict):
        raise KubeError(f"it has no {kind} {name!r}. Its {kind}s are: {_listed(entries)}.")
    return entry


def _text(entry: dict[str, Any], key: str) -> str:
    value = entry.get(key)
    if value is not None and not isinstance(value, str):
        raise KubeError(f"`{key}` is not text. Put it in quotes.")
    return (value or "").strip()


def _named_file(entry: dict[str, Any], key: str, directory: str) -> str:
    path = os.path.join(directory, _text(entry, key))
    try:
        return saved.decode(saved.content(path))
    except (OSError, ValueError, KubeError) as error:
        # Key material under the wrong key would otherwise be printed as a file name.
        is_material = "-----" in path or "LS0tLS" in path
        shown = f"(which looks like {key}-data)" if is_material else path
        reason = getattr(error, "strerror", None) or str(error).rstrip(".")
        raise KubeError(f"cannot read its {key} {shown}: {reason}.") from None


def _pem(entry: dict[str, Any], key: str, directory: str) -> str:
    path, data = _text(entry, key), _text(entry, f"{key}-data")
    if path and data:
        raise KubeError(f"it has both {key} and {key}-data. Keep one.")
    if not path and not data:
        return ""
    try:
        inline = saved.decode(base64.b64decode("".join(data.split()), validate=True))
    except (ValueError, KubeError):
        raise KubeError(f"{key}-data is not PEM in base64.") from None
    text = _named_file(entry, key, directory) if path else inline
    # The kubelet keeps certificate and key in one file, and the certificate must not carry the key along.
    kind = "PRIVATE KEY" if key == "client-key" else "CERTIFICATE"
    blocks = pem.blocks(text, kind)
    if not blocks:
        raise KubeError(f"{f'{key} {path}' if path else f'{key}-data'} holds no plain PEM {kind.lower()}.")
    return "".join(blocks)


def pem_file(path: str, key: str) -> str:
    """Read a file as if a kubeconfig named it under `key`, such as client-key."""
    return _pem({key: path}, key, "")


def _token(user: dict[str, Any], directory: str) -> str:
    from_file = _text(user, "tokenFile")
    token = _named_file(user, "tokenFile", directory).strip() if from_file else _text(user, "token")
    if not re.fullmatch(r"[!-~]*", token):
        raise KubeError("its token holds spaces, line breaks or characters outside ASCII.")
    return token


def _is_url(text: str, schemes: tuple[str, ...]) -> bool:
    try:
        url = urlsplit(text)
        return bool(url.scheme in schemes and url.hostname and url.port != 0 and re.fullmatch(r"[!-~]+", text))
    except ValueError:
        return False


def _server(text: str) -> str:
    url = text if "://" in text else f"https://{text}"
    if "@" in text:
        raise KubeError("its server has a user name in the URL. Credentials belong under `users`.")
    if not _is_url(url, ("https", "http")):
        raise KubeError(f"its server {text!r} is not a URL such as https://10.0.0.1:6443.")
    return url.rstrip("/")


def _proxy(text: str) -> str:
    if text and not _is_url(text, ("http", "https", "socks5")):
        raise KubeError("its proxy-url is not an http://, https:// or socks5:// URL.")
    return text
