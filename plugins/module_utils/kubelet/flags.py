"""The kubelet's command line flags: validated, merged and ordered."""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .. import names, versions
from ..errors import KubeError
from ..findings import Findings
from ..options import each, entries
from ..redact import MASK
from ..transport import pack, unpack
from ..versions import Version

RUNTIME_SOCKETS = {
    "containerd": "unix:///var/run/containerd/containerd.sock",
    "crio": "unix:///var/run/crio/crio.sock",
}

# Their mappings are written signal<quantity; all others are written key=value.
_THRESHOLD_FLAGS = ("eviction-hard", "eviction-soft")


def is_secret(name: object, value: object) -> bool:
    """Tell whether a flag may hold a secret. Of a URL, the login and the query may."""
    flag = _spelling(name)
    return flag in ("manifest-url-header", "storage-driver-password") or (
        flag == "manifest-url" and bool(re.search("[@?]", str(value)))
    )


def masked(flag: str) -> str:
    """Return `--name=value` as a result may show it."""
    name, _, value = flag.partition("=")
    return f"{name}={MASK}" if is_secret(name, value) else flag


def by_name(arguments: Sequence[str]) -> dict[str, str]:
    """Read a command line: both --name=value and --name value. Of a flag that is repeated, the last counts."""
    flags: dict[str, str] = {}
    name = ""
    for word in arguments:
        if word.startswith("-"):
            given, equals, value = word.partition("=")
            name = _spelling(given)
            flags[name] = value if equals else "true"
        elif name:
            flags[name] = word
    return flags


def _spelling(given: object) -> str:
    # The kubelet reads an underscore in a flag's name as a dash.
    return str(given).lstrip("-").replace("_", "-")


def _removed_in(name: str) -> versions.Minor | None:
    return next((series for series, gone in versions.REMOVED_KUBELET_FLAGS.items() if name in gone), None)


def _name(given: object, version: Version | None) -> str:
    name = _spelling(given)
    if not isinstance(given, str) or not re.fullmatch(r"[a-z][a-z0-9-]*", name):
        shown = masked(given) if isinstance(given, str) else given
        raise KubeError(
            f"{shown!r} is not a flag name. Use lower-case letters, digits and dashes, as in max-pods: 200."
        )
    removed = _removed_in(name)
    if removed and removed <= (version.series if version else min(versions.KUBERNETES)):
        raise KubeError(
            f"--{name} was removed in Kubernetes {versions.dotted(removed)}, "
            f"and kubelet {version or 'since then'} will not start with it. Remove it."
        )
    return name


def _printable(text: str) -> str:
    """Refuse control characters, and the code points for which systemd rejects a whole file."""
    for character in text:
        code = ord(character)
        if unicodedata.category(character) in ("Cc", "Cs") or 0xFDD0 <= code <= 0xFDEF or code & 0xFFFE == 0xFFFE:
            raise KubeError(
                f"{text!r} holds the control character or noncharacter U+{code:04X}. Give one line of text."
            )
    return text


def _scalar(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, (str, int, float)):
        return _printable(str(value))
    raise KubeError(f'{value!r} is not a value. Give text, a number, true or false; "" is an empty value.')


def _text(name: str, value: object) -> str:
    if isinstance(value, Mapping):
        sign = "<" if name in _THRESHOLD_FLAGS else "="
        parts = sorted(f"{_scalar(key)}{sign}{_scalar(item)}" for key, item in value.items())
    elif isinstance(value, (list, tuple)):
        parts = [_scalar(item) for item in value]
    else:
        return _scalar(value)
    if any("," in part for part in parts):
        raise KubeError(f"{value!r} has a comma inside an entry. Give the flag's whole value as text.")
    return ",".join(parts)


def _cloud_provider(text: str) -> str:
    if text not in ("", "external"):
        raise KubeError(f"{text!r} is not possible, as in-tree providers are gone. Give external, or nothing.")
    return text


def _label(pair: tuple[object, object]) -> str:
    key, value = names.label(*pair)
    if not names.kubelet_may_set(key):
        raise KubeError(
            f"A kubelet may not give itself the label {key!r}, and will not start with it. "
            "Use node.kubernetes.io/ or a domain of your own, or set it with kubectl."
        )
    return f"{key}={value}"


def _labels(labels: Mapping[Any, Any]) -> str:
    return ",".join(sorted(each(_label, labels.items())))


def _label_text(text: str) -> str:
    if "=" not in text:
        raise KubeError(f"{text!r} is not a label. Give key=value.")
    key, _, value = text.partition("=")
    return _label((key.strip(), value.strip()))


def _taints_text(text: str) -> None:
    names.taints(text)
    if re.search(r"\S\s+[=:]|[=:]\s", text):
        raise KubeError(f"{text!r} has a space inside a taint, which the kubelet does not take. Remove it.")


def _endpoint(text: str) -> str:
    if not re.fullmatch(r"(unix://)?/.+", _printable(text)):
        raise KubeError(f"{text!r} is not a socket. Give one such as {RUNTIME_SOCKETS['containerd']}.")
    return text if text.startswith("unix://") else f"unix://{text}"


def _runtime(name: str) -> str:
    if name not in RUNTIME_SOCKETS:
        raise KubeError(f"{name!r} is not one of {', '.join(RUNTIME_SOCKETS)}. For another, give cri_socket.")
    return RUNTIME_SOCKETS[name]


def _resolver_file(text: str) -> str:
    if not _printable(text).startswith("/"):
        raise KubeError(f"{text!r} is not auto, omit or an absolute path.")
    return text


# A flag that has an option of its own meets the same check when it comes as an extra argument.
_VALUE_CHECKS: dict[str, Callable[[str], object]] = {
    "address": names.ip_address,
    "cloud-provider": _cloud_provider,
    "hostname-override": lambda text: names.node_name(text.strip().lower()),
    "node-ip": names.node_ips,
    "node-labels": lambda text: each(_label_text, entries(text)),
    "register-with-taints": _taints_text,
}


def extra_flags(extra_args: Mapping[Any, Any], version: Version | None) -> dict[str, str]:
    """Return extra arguments as text by flag name, without leading dashes.

    Without a version, only the flags that every supported kubelet lacks are refused.
    """
    flags: dict[str, str] = {}

    def add(given: object) -> None:
        name = _name(given, version)
        if name in flags:
            raise KubeError(f"--{name} is given twice, once as {given!r}. Keep one.")
        try:
            flags[name] = _text(name, extra_args[given])
            if flags[name] and name in _VALUE_CHECKS:
                _VALUE_CHECKS[name](flags[name])
        except KubeError as error:
            cause = "the kubelet takes one line of text." if is_secret(name, extra_args[given]) else error
            raise KubeError(f"In --{name}, {cause}") from None

    each(add, extra_args)
    # An address that is not known is left out, not written as an empty flag.
    return {name: text for name, text in flags.items() if text or name not in ("address", "node-ip")}


def _version(value: object, warn: Callable[[str], None]) -> Version:
    version = versions.parse_version(value)
    versions.kubernetes(version)
    warning = versions.newer_than_table(versions.KUBERNETES, version)
    if warning:
        warn(f"kubernetes_version: {warning}")
    return version


# Each option with its flag and the maker of the flag's value. Of two options for a flag, the later wins.
_OPTIONS: tuple[tuple[str, str, Callable[[Any], str]], ...] = (
    ("node_name", "hostname-override", names.node_name),
    ("node_ips", "node-ip", lambda values: ",".join(names.node_ips(values))),
    ("address", "address", lambda text: str(names.ip_address(text))),
    ("labels", "node-labels", _labels),
    ("taints", "register-with-taints", lambda values: ",".join(map(str, names.taints(values)))),
    ("runtime", "container-runtime-endpoint", _runtime),
    ("cri_socket", "container-runtime-endpoint", _endpoint),
    ("resolv_conf", "resolv-conf", _resolver_file),
    ("cloud_provider", "cloud-provider", _cloud_provider),
)


def from_options(options: Mapping[str, Any], findings: Findings, warn: Callable[[str], None]) -> list[str]:
    """Return the sorted flags for the options of kubelet_envfile, in which resolv_conf is a path or unset."""
    version = None
    if options.get("kubernetes_version") not in (None, ""):
        version = findings.check("kubernetes_version", _version, options["kubernetes_version"], warn)

    computed: dict[str, str] = {}
    for option, flag, make in _OPTIONS:
        text = findings.check(option, make, options[option]) if options.get(option) else None
        if text:
            computed[flag] = text
    if not options.get("register_with_taints", True):
        computed.pop("register-with-taints", None)

    given = {**(options.get("extra_args") or {}), **unpack(options.get("secret_args") or pack({}))}
    extra = findings.check("extra_args", extra_flags, given, version) or {}
    if "cloud-provider" in computed:
        extra.pop("cloud-provider", None)
    for name, text in extra.items():
        removed = _removed_in(name)
        if removed and not version:
            warn(
                f"extra_args: --{name} stops a kubelet of {versions.dotted(removed)} or newer from starting. "
                "Give kubernetes_version to have that checked."
            )
        if computed.get(name, text) != text and name != "resolv-conf":
            warn(f"extra_args: --{name}={text} replaces --{name}={computed[name]} from the other options.")
    return sorted(f"--{name}={text}" for name, text in {**computed, **extra}.items())
