"""Compares wanted kubelet settings with the ones that the running kubelet reports."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)"
# To the kubelet, a zero in these durations asks for its default, which is here in seconds. kubeadm writes such zeros.
_DEFAULT_DURATIONS = {
    "cacheAuthorizedTTL": 300,
    "cacheTTL": 120,
    "cacheUnauthorizedTTL": 30,
    "cpuManagerReconcilePeriod": 10,
    "evictionPressureTransitionPeriod": 300,
    "fileCheckFrequency": 20,
    "flushFrequency": 5,
    "httpCheckFrequency": 20,
    "imageMinimumGCAge": 120,
    "nodeStatusReportFrequency": 300,
    "nodeStatusUpdateFrequency": 10,
    "runtimeRequestTimeout": 120,
    "streamingConnectionIdleTimeout": 14400,
    "syncFrequency": 60,
    "volumeStatsAggPeriod": 60,
}


def seconds(text: object) -> float | None:
    """Read a Go duration such as 1m30s; None if it is not one."""
    if not isinstance(text, str) or not re.fullmatch(rf"0|(?:{_DURATION_PART})+", text):
        return None
    return round(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_DURATION_PART, text)), 9)


def _duration(value: object) -> float | None:
    return round(value / 1e9, 9) if type(value) is int else seconds(value)


def _same(wanted: Any, found: Any) -> bool:
    # The report leaves out false, zero and empty values.
    if not found:
        if isinstance(wanted, Mapping):
            return not list(differences(wanted, {}))
        return not wanted or (seconds(wanted) == 0 and wanted != "0")
    if isinstance(wanted, Mapping):
        return bool(wanted) and isinstance(found, Mapping) and not list(differences(wanted, found))
    if isinstance(wanted, list):
        return isinstance(found, list) and len(wanted) == len(found) and all(map(_same, wanted, found))
    return bool(wanted == found or (seconds(wanted) is not None and seconds(wanted) == _duration(found)))


def _is_default(key: str, wanted: Any, found: Mapping[str, Any]) -> bool:
    if key not in _DEFAULT_DURATIONS or _duration(wanted) != 0:
        return False
    defaults: list[float | None] = [0, _DEFAULT_DURATIONS[key]]
    if key == "nodeStatusReportFrequency":
        # It follows the other frequency, where that one is set.
        defaults.append(_duration(found.get("nodeStatusUpdateFrequency", 0)))
    return _duration(found.get(key, 0)) in defaults


def differences(wanted: Mapping[str, Any], found: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in wanted.items():
        if value and isinstance(value, Mapping) and isinstance(found.get(key), Mapping):
            yield from differences(value, found[key], f"{prefix}{key}.")
        elif not _same(value, found.get(key)) and not _is_default(key, value, found):
            actual = json.dumps(found[key]) if key in found else "not known to this kubelet"
            yield f"{prefix}{key} should be {json.dumps(value)} and is {actual}"
