"""The overrides that Cilium's CNI configuration holds for a CiliumNode."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any

from .. import text
from ..clients.client import Json
from ..errors import KubeError
from ..findings import Findings
from . import cidrs

THRESHOLDS = ("pod-cidr-allocation-threshold", "pod-cidr-release-threshold")
POOL_SIZES = ("min-allocate", "pre-allocate")
_ZERO_COUNTS = (*THRESHOLDS, "first-interface-index", "delete-on-termination")


def _kind(expected: str, accepts: Callable[[Any], bool]) -> Callable[[Any], Any]:
    def check(value: Any) -> Any:
        if not accepts(value):
            raise KubeError(f"{value!r} is not {expected}.")
        return value

    return check


def _are_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


_count = _kind("a whole number from 0 up", lambda value: type(value) is int and value >= 0)
_flag = _kind("true or false", lambda value: isinstance(value, bool))
_text = _kind("text", lambda value: isinstance(value, str))
_texts = _kind("a list of text", lambda value: isinstance(value, list) and _are_text(value))
_mapping = _kind("a mapping", lambda value: isinstance(value, dict))
_tags = _kind(
    "a mapping of text to text. Put numbers and booleans in quotes",
    lambda value: isinstance(value, dict) and _are_text([*value, *value.values()]),
)


def _cidr(value: Any) -> Any:
    cidrs.checked([value])
    return _text(value)


_SIZES = dict.fromkeys(POOL_SIZES, _count)
_GROUPS = {"vpc-id": _text, "security-groups": _texts, "security-group-tags": _tags}
# For each mode, the sections and keys that it reads. A later section beats an earlier one.
_READ: dict[str, dict[str, dict[str, Callable[[Any], Any]]]] = {
    "cluster-pool-v2": {"ipam": dict.fromkeys(THRESHOLDS, _count)},
    "eni": {
        "eni": {
            **_GROUPS,
            **_SIZES,
            "first-interface-index": _count,
            "subnet-ids": _texts,
            "subnet-tags": _tags,
            "exclude-interface-tags": _tags,
            "delete-on-termination": _flag,
        },
        "ipam": _SIZES,
    },
    "azure": {"azure": {"interface-name": _text}, "ipam": _SIZES},
    "alibabacloud": {
        "alibaba-cloud": {**_GROUPS, "cidr-block": _cidr, "vswitches": _texts, "vswitch-tags": _tags},
        "ipam": {"pre-allocate": _count},
    },
}


def load(path: str) -> Json:
    content = text.read(path, bytes)
    if content is None:
        raise KubeError(f"{path} does not exist. Give a file on the host that runs the module, or netconf.")
    try:
        document = json.loads(content)
    except UnicodeDecodeError:
        raise KubeError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (ValueError, RecursionError) as error:
        raise KubeError(f"{path} is not JSON: {error}.") from None
    if not isinstance(document, dict):
        raise KubeError(f"{path} is not a JSON object. Give a CNI configuration or configuration list.")
    return document


def _own_entry(document: Json) -> Json:
    plugins = document.get("plugins")
    if plugins is None:
        return document
    for plugin in plugins if isinstance(plugins, list) else []:
        if isinstance(plugin, dict) and plugin.get("type") == "cilium-cni":
            return plugin
    raise KubeError("Its plugins have none of type cilium-cni. Give Cilium's CNI configuration.")


def overrides(document: Json, mode: str, option: str, findings: Findings) -> tuple[dict[str, Json], list[str]]:
    """Return the mode's overrides by section of the spec, and the keys of its own section that it ignores."""
    entry = findings.check(option, _own_entry, document) or {}
    found: dict[str, Json] = {}
    ignored = []
    for section, checks in _READ.get(mode, {}).items():
        given = findings.check(f"{option}.{section}", _mapping, entry.get(section) or {}) or {}
        for key, value in given.items():
            if key not in checks:
                # The ipam section also configures the CNI plugin itself.
                if section != "ipam":
                    ignored.append(f"{section}.{key}")
            elif value or (value is not None and key in _ZERO_COUNTS):
                target = found.setdefault("ipam" if key in POOL_SIZES else section, {})
                target[key] = findings.check(f"{option}.{section}.{key}", checks[key], value)
    return found, ignored
