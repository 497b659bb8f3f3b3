"""Compares wanted kubelet settings with the ones that the running kubelet reports."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

_UNITS = {"ns": 1e-9, "us": 1e-6, "µs": 1e-6, "ms": 1e-3, "s": 1, "m": 60, "h": 3600}
_DURATION_PART = r"([0-9]+(?:\.[0-9]*)?|\.[0-9]+)(ns|us|µs|ms|s|m|h)"


def seconds(text: object) -> float | None:
    """Read a Go duration such as 1m30s; None if it is not one."""
    if not isinstance(text, str) or not re.fullmatch(rf"0|(?:{_DURATION_PART})+", text):
        return None
    return round(sum(float(number) * _UNITS[unit] for number, unit in re.findall(_DURATION_PART, text)), 9)


def _same(wanted: Any, found: Any) -> bool:
    if isinstance(wanted, Mapping):
        return not list(differences(wanted, found if isinstance(found, Mapping) else {}))
    if isinstance(wanted, list):
        return not wanted or (isinstance(found, list) and len(wanted) == len(found) and all(map(_same, wanted, found)))
    if seconds(wanted) is not None:
        # To the kubelet, a zero duration asks for its default.
        return seconds(wanted) in (
            0,
            seconds(found),
            round(found / 1e9, 9) if isinstance(found, int) else None,
        )
    # The report leaves out false, zero and empty values.
    return bool(wanted == found or (not wanted and not found))


def differences(wanted: Mapping[str, Any], found: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key, value in wanted.items():
        if isinstance(value, Mapping) and isinstance(found.get(key), Mapping):
            yield from differences(value, found[key], f"{prefix}{key}.")
        elif not _same(value, found.get(key)):
            actual = json.dumps(found[key]) if key in found else "not known to this kubelet"
            yield f"{prefix}{key} should be {json.dumps(value)} and is {actual}"
