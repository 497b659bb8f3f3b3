"""Which fields a kubelet of some version has, at every level. It would ignore any other."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from ...module_utils import versions
from ...module_utils.versions import Version
from . import kubelet_fields

_RESOURCES = "cpu memory ephemeral-storage pid"
_SIGNALS = """
    memory.available allocatableMemory.available nodefs.available nodefs.inodesFree imagefs.available
    imagefs.inodesFree containerfs.available containerfs.inodesFree pid.available"""
_OUTPUT = "splitStream infoBufferSize"
# The keys under each field, or in each entry of its list. A mapping that is not here takes any key.
_KEYS = {
    "authentication": "x509 webhook anonymous",
    "authentication.anonymous": "enabled",
    "authentication.webhook": "enabled cacheTTL",
    "authentication.x509": "clientCAFile",
    "authorization": "mode webhook",
    "authorization.webhook": "cacheAuthorizedTTL cacheUnauthorizedTTL",
    "crashLoopBackOff": "maxContainerRestartPeriod",
    "logging": "format flushFrequency verbosity vmodule options",
    "logging.options": "text json",
    "logging.options.json": _OUTPUT,
    "logging.options.text": _OUTPUT,
    "logging.vmodule": "filePattern verbosity",
    "memorySwap": "swapBehavior",
    "reservedMemory": "numaNode limits",
    "shutdownGracePeriodByPodPriority": "priority shutdownGracePeriodSeconds",
    "tracing": "endpoint samplingRatePerMillion",
    "userNamespaces": "idsPerPod",
}
STRUCTURES = {path: keys.split() for path, keys in _KEYS.items()}
INNER = STRUCTURES | {
    **dict.fromkeys(("kubeReserved", "systemReserved"), _RESOURCES.split()),
    **dict.fromkeys(
        ("evictionHard", "evictionSoft", "evictionSoftGracePeriod", "evictionMinimumReclaim"), _SIGNALS.split()
    ),
}
_SINCE = {name: series for series, names in versions.ADDED_KUBELET_FIELDS.items() for name in names}


def problems(fields: Mapping[str, Any], version: Version) -> Iterator[str]:
    for name in fields:
        if name in _SINCE and version.series < _SINCE[name] and fields[name] is not None:
            since = versions.dotted(_SINCE[name])
            yield f"{name} is not a setting of kubelet {version}. Remove it until the node runs {since} or newer."
    yield from _strangers(fields, "", version)


def _strangers(value: Any, path: str, version: Version) -> Iterator[str]:
    if isinstance(value, list):
        for entry in value:
            yield from _strangers(entry, path, version)
    elif isinstance(value, Mapping) and (not path or path in INNER):
        known = INNER[path] if path else list(kubelet_fields.FIELDS)
        for key, item in value.items():
            place = f"{path}.{key}" if path else key
            if key in known:
                yield from _strangers(item, place, version)
            elif remedy := _remedy(key, path, known, version):
                # What follows a colon with no space after it may be a secret.
                yield f"{re.split('[:= ]', place)[0]} is not a setting of kubelet {version}. {remedy}"


def _remedy(key: str, path: str, known: list[str], version: Version) -> str | None:
    """None if the key may be a field that is newer than the table. The running kubelet is then asked about it."""
    if path and key in kubelet_fields.FIELDS:
        return f"It belongs at the top, beside {path.partition('.')[0]}. Check its indentation."
    if homes := [home for home, keys in INNER.items() if key in keys]:
        return f"It belongs under {' or '.join(homes)}. Check its indentation."
    if near := kubelet_fields.nearest(key, known):
        return f"Did you mean {near}?"
    if version.series > max(versions.KUBERNETES) and re.fullmatch(r"[a-z][\w.-]*", key):
        return None
    return f"{path} takes {', '.join(known)}." if path else "Correct its name, or remove it."
