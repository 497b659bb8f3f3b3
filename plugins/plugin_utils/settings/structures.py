"""Reads the variables that have a syntax of their own."""

from __future__ import annotations

import os
import posixpath
import re
from typing import Any

from ...module_utils import names, pem, text, versions
from ...module_utils.errors import KubeError
from ...module_utils.options import each
from ...module_utils.versions import Version
from .. import certificates
from ..documents import yaml_text
from ..documents.values import clean_text
from ..libraries import library
from . import parsers

_LONGEST_PASSPHRASE = 1000
_SYSTEM_DIRECTORIES = ("/", "/home", "/opt", "/root", "/usr", "/var", "/var/lib", "/var/log")
_NO_DATA = ("boot", "dev", "etc", "proc", "sys", "tmp")
ARCHITECTURES = {"x86_64": "amd64", "aarch64": "arm64"}

_web_url = parsers.url("http", "https")


def kubernetes_version(value: Any) -> Version:
    version = versions.parse_version(value)
    versions.kubernetes(version)
    return version


def containerd_version(value: Any) -> Version:
    version = versions.parse_version(value)
    versions.containerd(version)
    return version


def cni_plugins_version(value: Any) -> Version:
    version = versions.parse_version(value)
    if version.series < versions.OLDEST_CNI_PLUGINS:
        raise KubeError(f"{version} is not supported. Use {versions.dotted(versions.OLDEST_CNI_PLUGINS)} or newer.")
    return version


def node_name(value: Any) -> str:
    return names.node_name(parsers.text(value))


def labels(value: Any) -> dict[str, str]:
    return dict(each(lambda pair: names.label(*pair), parsers.mapping(value).items()))


def token(value: Any) -> str:
    given = str(value).strip()
    if given == "abcdef.0123456789abcdef":
        raise KubeError("This is the example token that everyone knows. Make one with `kubeadm token generate`.")
    if not re.fullmatch(r"[a-z0-9]{6}\.[a-z0-9]{16}", given):
        raise KubeError("The value is not a token, which has 6 and 16 lower-case letters or digits around a dot.")
    return given


def sha256(value: Any) -> str:
    given = str(value).strip().lower().removeprefix("sha256:")
    if not re.fullmatch(r"[0-9a-f]{64}", given):
        raise KubeError(f"{parsers.shown(value)} is not a SHA-256 hash. Give sha256: and 64 hexadecimal digits.")
    return given


def certificate_san(value: Any) -> str:
    given = parsers.text(value)
    return "*." + parsers.host(given[2:]) if given.startswith("*.") else parsers.host(given)


def argument_text(value: Any) -> str:
    """A word that YAML would have read as a switch means the same as text. 0 and 1 stay as they are."""
    if str(value).strip().lower() in ("true", "false", "yes", "no", "on", "off"):
        return str(parsers.switch(value)).lower()
    return parsers.text(value)


def ca_certificates(value: Any) -> str:
    """PEM text, or the path of a PEM file on the controller. Only certificates are taken from it."""
    content: str | None = text.given(str(value))
    source = "The text"
    if "-----BEGIN" not in str(content):
        content, source = text.read(parsers.controller_path(value), _pem_text), f"The file {value} on the controller"
    if content is None:
        raise KubeError(f"{source} is missing, so there is no PEM certificate.")
    found = "".join(block for block in pem.blocks(content, "CERTIFICATE") if "BEGIN CERTIFICATE" in block)
    if not found and "-----BEGIN CERTIFICATE-----" in content:
        raise KubeError(f"{source} holds a PEM certificate that is damaged or cut short.")
    if not certificates.load(found):
        raise KubeError(f"{source} holds no PEM certificate.")
    return found


def _pem_text(content: bytes) -> str:
    if content.startswith(b"0\x82"):
        raise KubeError("It is DER, not a PEM certificate. Convert it with `openssl x509 -inform der`.")
    return text.decode(content)


def private_key(value: Any) -> str:
    """PEM text, or the path of a PEM file on the controller. The value is never shown."""
    given = str(value).strip()
    # An error about a file that cannot be opened would show its name, which may be a key in another form.
    is_file = given.isprintable() and os.path.isfile(os.path.expanduser(given))
    content = text.read(os.path.expanduser(given), text.decode) or "" if is_file else given
    if "PRIVATE KEY-----" not in content:
        raise KubeError("The value is neither a PEM private key nor the path of one on the controller.")
    return "".join(pem.blocks(content, "PRIVATE KEY")) or content


_registry_fields = parsers.record(
    mirrors=parsers.list_of(_web_url),
    ca=ca_certificates,
    username=parsers.matching(r"[^:]+", "a user name, which has no colon"),
    password=parsers.secret,
    plain_http=parsers.switch,
    skip_verify=parsers.switch,
)


def _registry(value: Any) -> dict[str, Any]:
    found = _registry_fields(value)
    if found.get("password") == "" and "username" not in found:
        del found["password"]
    if ("username" in found) != ("password" in found):
        raise KubeError("Give both username and password, or neither.")
    if any("@" in mirror for mirror in found.get("mirrors", [])):
        raise KubeError("A mirror's URL holds a user name. Give the mirror an entry of its own for that.")
    return found


_REGISTRY_NAME = r"_default|(\[[0-9a-f:]+\]|[a-z0-9]([a-z0-9.-]*[a-z0-9])?)(:[0-9]{1,5})?"
_registries = parsers.mapping_of(parsers.matching(_REGISTRY_NAME, "a registry's host[:port], or _default"), _registry)


def registries(value: Any) -> dict[str, Any]:
    found = _registries(value)
    if "password" in found.get("_default", {}):
        raise KubeError("A password under _default would be sent to every registry. Give it under its host.")
    return found


runtimes = parsers.mapping_of(
    parsers.matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "a handler name of lower-case letters, digits and dashes"),
    lambda value: parsers.mapping(value or {}),
)

_etcd_fields = parsers.record(
    endpoints=parsers.list_of(_web_url),
    ca_file=parsers.node_path,
    cert_file=parsers.node_path,
    key_file=parsers.node_path,
)


def external_etcd(value: Any) -> dict[str, Any]:
    found = _etcd_fields(value)
    if not found.get("endpoints"):
        raise KubeError("Give endpoints, a list of etcd's URLs.")
    if ("cert_file" in found) != ("key_file" in found) or ("cert_file" in found and "ca_file" not in found):
        raise KubeError("A client certificate needs all of ca_file, cert_file and key_file.")
    return found


checksums = parsers.mapping_of(
    parsers.matching(
        r"(kubelet|kubeadm|kubectl|containerd|runc|cni_plugins|crictl)(/(amd64|arm64))?",
        "kubelet, kubeadm, kubectl, containerd, runc, cni_plugins or crictl, with /amd64 or /arm64 after it or not",
    ),
    sha256,
)

sysctls = parsers.mapping_of(
    parsers.matching(r"[a-z0-9_]+([./][\w@:+-]+)+", "a sysctl's name"),
    # sysctl prints tabs between numbers.
    lambda value: parsers.text(value.replace("\t", " ") if isinstance(value, str) else value),
)


def patches(value: Any) -> list[Any]:
    """One patch or a list of them. Each is read where its format is known."""
    return value if isinstance(value, list) else [value]


def queries(value: Any) -> list[str]:
    """JMESPath expressions: a list, its text, or one on each line, since they may hold commas."""
    jmespath = library("jmespath")

    def query(given: Any) -> str:
        try:
            jmespath.compile(parsers.text(given))
        except (ValueError, RecursionError) as error:
            raise KubeError(f"{given!r} is not a JMESPath expression: {str(error).splitlines()[0]}") from None
        return parsers.text(given)

    if not isinstance(value, list):
        lines = [line for line in clean_text(str(value)).splitlines() if line.strip()[:1] not in ("", "#")]
        # As JMESPath, ["a", "b"] would be a list that is never empty, and so a gate that is always open.
        is_list = lines and re.match(r"""\s*(-\s|---|\[\s*(["'\]]|$))""", lines[0])
        value = yaml_text.load(value) if is_list and isinstance(value, str) else lines
    return each(query, value if isinstance(value, list) else [value])


def calendar(value: Any) -> str:
    """The host's systemd judges it. YAML reads `off` as false, and 3:30 as a number."""
    if isinstance(value, int) and not isinstance(value, bool):
        raise KubeError(f"{value} is a number, as YAML makes of a time such as 3:30. Put it in quotes.")
    if str(value).strip().lower() in ("never", "false", "off", "no"):
        return "never"
    return parsers.matching(r"[\w*][\w*:/,.~+ -]{0,200}", "a systemd calendar such as daily, nor never")(value)


def passphrase(value: Any) -> str:
    text = parsers.secret(value)
    if not text.isprintable() or len(text.encode()) > _LONGEST_PASSPHRASE:
        raise KubeError(f"It is not one line of at most {_LONGEST_PASSPHRASE} bytes, which is what openssl reads.")
    return text


def data_directory(value: Any) -> str:
    """It goes into systemd's units as it is."""
    path = parsers.matching(r"(/+[\w.@+-]+)+/*", "an absolute path of letters, digits and . @ + _ -")(value)
    path = "/" + posixpath.normpath(path).lstrip("/")
    if path in _SYSTEM_DIRECTORIES or path.split("/")[1] in _NO_DATA:
        raise KubeError(
            f"{parsers.shown(value)} is a directory of the system. Give one of its own, such as /data/name."
        )
    return path
