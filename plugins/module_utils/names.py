"""The syntax of names that Kubernetes, CNI and Linux accept.

Each error is a sentence that can follow the name of the variable or option that held the value.
"""

from __future__ import annotations

import ipaddress
import re
from collections.abc import Mapping
from typing import Any, NamedTuple

from .errors import KubeError
from .options import each, entries

EFFECTS = ("NoSchedule", "PreferNoSchedule", "NoExecute")

_DNS_LABEL = r"[a-z0-9](?:[a-z0-9-]*[a-z0-9])?"
_SUBDOMAIN = re.compile(rf"{_DNS_LABEL}(?:\.{_DNS_LABEL})*")
_WORD = re.compile(r"[A-Za-z0-9](?:[A-Za-z0-9_.-]{0,61}[A-Za-z0-9])?")
_WORD_RULE = "at most 63 letters, digits, '-', '_' or '.', with a letter or digit at each end"
_KUBELET_LABELS = frozenset(
    [f"kubernetes.io/{name}" for name in ("hostname", "os", "arch")]
    + [f"beta.kubernetes.io/{name}" for name in ("os", "arch", "instance-type")]
    + [
        f"{domain}.kubernetes.io/{name}"
        for domain in ("topology", "failure-domain.beta")
        for name in ("zone", "region")
    ]
)


class Taint(NamedTuple):
    key: str
    value: str
    effect: str

    def __str__(self) -> str:
        return f"{self.key}={self.value}:{self.effect}" if self.value else f"{self.key}:{self.effect}"

    def as_api(self) -> dict[str, str]:
        """Return the taint as the API server stores it, which is without an empty value."""
        return {name: text for name, text in self._asdict().items() if text}


def _is_subdomain(text: str) -> bool:
    return len(text) <= 253 and _SUBDOMAIN.fullmatch(text) is not None


def node_name(text: object) -> str:
    if isinstance(text, str) and _is_subdomain(text):
        return str(text)
    near = str(text).strip().lower().replace("_", "-").rstrip(".")
    example = f', such as "{near}"' if text is not None and _is_subdomain(near) else ""
    raise KubeError(
        f"{text!r} is not a node name. Use at most 253 lower-case letters, digits, '-' and '.', "
        f"with a letter or digit at each end and beside each dot{example}."
    )


def _key(key: object) -> str:
    prefix, slash, name = str(key).rpartition("/")
    if isinstance(key, str) and _WORD.fullmatch(name) and (not slash or _is_subdomain(prefix)):
        return str(key)
    raise KubeError(
        f"{key!r} is not a valid key. Use text of {_WORD_RULE}, "
        "after an optional lower-case domain and '/', such as example.com/rack."
    )


def _value(key: object, value: object) -> str:
    if isinstance(value, float):
        raise KubeError(
            f"The value {value} of {key!r} is a number, and YAML drops digits from numbers "
            "(1.30 becomes 1.3). Put it in quotes."
        )
    text = "" if value is None else str(value).lower() if isinstance(value, bool) else str(value).strip()
    if text and not _WORD.fullmatch(text):
        raise KubeError(f"The value {value!r} of {key!r} is not valid. Use {_WORD_RULE}.")
    return text


def label(key: object, value: object) -> tuple[str, str]:
    """Check a label's syntax. Booleans and whole numbers become text."""
    return _key(key), _value(key, value)


def kubelet_may_set(key: str) -> bool:
    """Tell whether a kubelet starts with this key in --node-labels."""
    domain = "." + key.rpartition("/")[0]
    return (
        not domain.endswith((".kubernetes.io", ".k8s.io"))
        or domain.endswith((".kubelet.kubernetes.io", ".node.kubernetes.io"))
        or key in _KUBELET_LABELS
    )


def _taint(given: object) -> Taint:
    if isinstance(given, Taint):
        given = given._asdict()
    if isinstance(given, Mapping) and "key" in given and set(given) <= set(Taint._fields):
        key, value, effect = given["key"], given.get("value"), given.get("effect")
    elif isinstance(given, str) and given.count(":") == 1:
        pair, effect = given.split(":")
        key, _, value = pair.partition("=")
    else:
        raise KubeError(
            f"{given!r} is not a taint. Give key=value:Effect, key:Effect, or a mapping of key, value and effect."
        )
    key, effect = (part.strip() if isinstance(part, str) else part for part in (key, effect))
    if effect not in EFFECTS:
        raise KubeError(f"The effect {effect!r} of the taint {key!r} is not one of {', '.join(EFFECTS)}.")
    return Taint(*label(key, value), str(effect))


def taints(values: Any) -> list[Taint]:
    """Read taints given as text or as mappings, keeping their order."""
    seen: dict[tuple[str, str], Taint] = {}

    def add(given: object) -> Taint:
        taint = _taint(given)
        first = seen.setdefault((taint.key, taint.effect), taint)
        if first is not taint:
            raise KubeError(f"{first} and {taint} have the same key and effect. Keep one.")
        return taint

    return each(add, [values] if isinstance(values, Taint) else entries(values))


def ip_address(text: object) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    """Read one address, with no prefix length or zone."""
    try:
        # Python before 3.9.5 lets leading zeros through, which Go does not.
        if not isinstance(text, str) or "%" in text or re.search(r"(^|\.)0[0-9]+\.|\.0[0-9]", text):
            raise ValueError
        address = ipaddress.ip_address(text)
    except ValueError:
        raise KubeError(
            f"{text!r} is not an IP address. Give one such as 10.0.0.5 or fd00::5, without a prefix length."
        ) from None
    return getattr(address, "ipv4_mapped", None) or address


def _node_ip(text: object) -> ipaddress.IPv4Address | ipaddress.IPv6Address:
    address = ip_address(text)
    for kind, is_kind in (
        ("loopback", address.is_loopback),
        ("multicast", address.is_multicast),
        ("link-local", address.is_link_local),
    ):
        if is_kind:
            raise KubeError(f"{address} is a {kind} address. Give one that other nodes can reach.")
    return address


def node_ips(values: Any) -> list[str]:
    """Return a node's addresses in canonical form, keeping their order."""
    addresses = each(_node_ip, entries(values))
    texts = [str(address) for address in addresses]
    if len({address.version for address in addresses}) < len(addresses):
        raise KubeError(f"{', '.join(texts)} are too many. Give at most one IPv4 and one IPv6 address.")
    if len(addresses) > 1 and any(address.is_unspecified for address in addresses):
        raise KubeError(f"{', '.join(texts)} is a pair, which cannot hold 0.0.0.0 or ::. Give real addresses.")
    return texts


def interface_name(text: object) -> str:
    if isinstance(text, str) and re.fullmatch(r"(?!\.\.?$)(?:(?![/:%])[!-~]){1,15}", text):
        return str(text)
    raise KubeError(
        f"{text!r} is not an interface name. Use 1 to 15 ASCII characters, without spaces, '/', ':' or '%'."
    )


def network_name(text: object) -> str:
    if isinstance(text, str) and re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,254}", text):
        return str(text)
    raise KubeError(
        f"{text!r} is not a CNI network name. "
        "Use at most 255 letters, digits, '-', '_' and '.', beginning with a letter or digit."
    )


def family_of(address_or_cidr: str) -> int:
    return 6 if ":" in address_or_cidr else 4
