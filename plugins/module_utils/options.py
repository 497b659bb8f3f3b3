"""Reads the lists and file modes among a module's options."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from .errors import KubeError
from .findings import Findings

T = TypeVar("T")


def each(check: Callable[[Any], T], values: Iterable[Any]) -> list[T]:
    """Check every value. The error has a sentence for each bad one."""
    results, findings = [], Findings()
    for value in values:
        with findings.about():
            results.append(check(value))
    if findings.problems:
        raise KubeError(" ".join(findings.problems))
    return results


def entries(values: Any) -> list[Any]:
    """Return a list's entries, taking comma-separated text apart and dropping blanks."""
    found: list[Any] = []
    for value in values if isinstance(values, (list, tuple)) else [values]:
        if isinstance(value, str):
            found.extend(filter(None, map(str.strip, value.split(","))))
        elif value is not None:
            found.append(value)
    return found


def file_mode(value: object) -> int:
    """Read "0644", "u=rw,go=r", or the number that YAML makes of an unquoted 0644."""
    if isinstance(value, int) and not isinstance(value, bool):
        # An unquoted 644 or 400 is decimal, and sets bits that nobody wants on a configuration file.
        if value & 0o400 and not value & ~0o644:
            return int(value)
        raise KubeError(f'{value} is a decimal number. Give an octal mode in quotes, such as "0644".')
    text = str(value)
    if re.fullmatch(r"(0o?)?[0-7]{3}", text):
        return int(text[-3:], 8)
    if not re.fullmatch(r"[ugoa]+=[rwx]*(,[ugoa]+=[rwx]*)*", text):
        raise KubeError(f'{value!r} is not a file mode. Give one such as "0644" or "u=rw,go=r".')
    digits = dict.fromkeys("ugo", 0)
    for clause in text.split(","):
        people, rights = clause.split("=")
        digit = sum(bit for right, bit in zip("rwx", (4, 2, 1)) if right in rights)
        digits.update(dict.fromkeys(people.replace("a", "ugo"), digit))
    return digits["u"] << 6 | digits["g"] << 3 | digits["o"]
