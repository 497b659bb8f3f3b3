"""Reads the options of a public module in the forms that the kube_ variables take.

Ansible alone refuses an empty answer for a number or a switch, and splits JSON or YAML text at its commas.
"""

from __future__ import annotations

import contextlib
import re
from collections.abc import Mapping
from typing import Any

from ansible.module_utils.common.validation import check_type_dict

from ...module_utils.findings import Findings
from . import parsers

# For these, empty text has a meaning other than the default.
_MAY_BE_EMPTY = ("resolv_conf",)
# Ansible's own key=value form, with spaces between the pairs or with quotes and escapes in them.
_ANSIBLES_PAIRS = re.compile(r"""[^\s=\[{:]+=(.*['"\\].*|\S* +[^\s=]+=.*)""")


def read(subject: str, given: Mapping[str, Any], spec: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
    """Return the options that are set. Judging their values is left to the module."""
    findings = Findings()
    found = {name: findings.check(name, _option, value, spec.get(name, {})) for name, value in given.items()}
    findings.stop_if_any(subject)
    return {
        name: value
        for name, value in found.items()
        if not parsers.is_blank(value) or name not in spec or (name in _MAY_BE_EMPTY and value == "")
    }


def _option(given: Any, option: Mapping[str, Any]) -> Any:
    value = parsers.unwrapped(given)
    if parsers.is_blank(value):
        return parsers.trimmed(value)
    if option.get("type") == "list":
        return parsers.items(value)
    if option.get("type") == "dict":
        return _mapping(value)
    value = parsers.trimmed(value)
    return value.lower() if isinstance(value, str) and value.lower() in option.get("choices", ()) else value


def _mapping(value: Any) -> Any:
    if isinstance(value, dict):
        # A flag's value may have spaces at its ends, but no line break.
        return {key: item.rstrip("\r\n") if isinstance(item, str) else item for key, item in value.items()}
    if isinstance(value, str) and _ANSIBLES_PAIRS.fullmatch(value):
        with contextlib.suppress(TypeError, ValueError):
            return check_type_dict(value)
    return parsers.mapping(value)
