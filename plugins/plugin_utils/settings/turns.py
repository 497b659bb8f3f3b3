"""Reads the variables that say what surrounds a node's turn."""

from __future__ import annotations

from typing import Any

from ...module_utils import names
from ...module_utils.errors import KubeError
from . import parsers, structures

_object_name = parsers.matching(r"[^\s/%?#]+", "an object's name")


def _condition(value: Any) -> list[str]:
    """YAML reads a bare `true` as a switch, and JMESPath would read it as a field."""
    if not (isinstance(value, (str, list)) and (found := structures.queries(value))):
        raise KubeError("Give a JMESPath expression as text, such as status.phase == 'Ready'.")
    return found


_fields = parsers.record(
    api_version=parsers.matching(r"([a-z0-9.-]+/)?v[a-z0-9]+", "an API version, such as v1 or apps/v1"),
    kind=parsers.matching(r"[A-Za-z][A-Za-z0-9]*", "a kind, such as Deployment"),
    namespace=_object_name,
    name=_object_name,
    that=lambda value: value,
)


def _gate(value: Any) -> dict[str, Any]:
    found = _fields(value)
    if missing := [key for key in ("api_version", "kind", "that") if key not in found]:
        raise KubeError(f"A gate lacks {' and '.join(missing)}.")
    # An expression may run over several lines.
    that = found["that"]
    return {**found, "that": _condition([" ".join(that.splitlines())] if isinstance(that, str) else that)}


def gates(value: Any) -> list[dict[str, Any]]:
    found = parsers.structure(value)
    return [_gate(entry) for entry in (found if isinstance(found, list) else [found])]


def label_key(value: Any) -> str:
    return names.label(parsers.text(value), "")[0]


def reboot(value: Any) -> str:
    """YAML reads `yes` and `no` as switches."""
    if isinstance(value, bool):
        return "always" if value else "never"
    return str(parsers.choice("always", "if_needed", "never")(value))
