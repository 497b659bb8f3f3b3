"""The one redactor: every message, warning and diff passes through it."""

from __future__ import annotations

import re
from collections.abc import Iterable

MASK = "********"

_SECRET_NAME = (
    r"(?:[\w.-]{0,64}(?:password|passwd|secret|token|authorization|(?:api|private|certificate)[-_]?key)"
    r"|client-key-data|auth)"
)
_VALUE = r'''"""[\s\S]*?"""|\'\'\'[\s\S]*?\'\'\'|"(?:[^"\\\n]|\\.)*"|'[^'\n]*\''''
_ASSIGNMENT = re.compile(
    rf"""(?<![\w.])(?P<name>["']?{_SECRET_NAME}["']?(?:[ \t]*=[ \t]*|:[ \t]*(?=["'\[])|:\s+-[ ](?=["'])))"""
    rf"""(?P<value>{_VALUE}|\[\s*(?:(?:{_VALUE})[\s,]*)+\]|(?<==)[^\s"'\[{{,]+)""",
    re.IGNORECASE,
)
# A bare YAML value counts only on a line of its own: "invalid token: it has expired" is a reason.
_YAML_LINE = re.compile(rf"""(?mi)^([ \t-]*{_SECRET_NAME}:[ \t]+)[^\s"'\[{{]\S*[ \t]*$""")
_PATTERNS = (
    (_YAML_LINE, rf"\1{MASK}"),
    (re.compile(rf"""(?i)(name: "{_SECRET_NAME}"\s+value: )(?:{_VALUE})"""), rf'\1"{MASK}"'),
    (re.compile(r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(-----END [A-Z ]*KEY-----|\Z)"), rf"\1{MASK}\2"),
    (re.compile(r"(?<![\w.-])([a-z0-9]{6})\.[a-z0-9]{16}(?![\w-]|\.\w)"), rf"\1.{MASK}"),
    (re.compile(r"(://[^/\s:@]*:)[^/\s]*@"), rf"\1{MASK}@"),
    (re.compile(r"\b(Bearer|Basic) [\w.+/=~-]{12,}"), rf"\1 {MASK}"),
    (re.compile(r"(--(?:certificate-key|token) )\S+"), rf"\1{MASK}"),
)


def _mask_assignment(match: re.Match[str]) -> str:
    value = match["value"]
    if value in ('""', "''"):
        return match[0]
    masked = f'["{MASK}"]' if value[0] == "[" else f'"{MASK}"' if value[0] in "\"'" else MASK
    return match["name"] + masked


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Mask the given secrets and whatever has the shape of one. TOML and YAML stay parsable."""
    # Bytes that are not UTF-8 cannot be put in a result.
    text = text.encode(errors="replace").decode()
    for secret in sorted(filter(None, secrets), key=len, reverse=True):
        text = text.replace(secret, MASK)
    text = _ASSIGNMENT.sub(_mask_assignment, text)
    for pattern, replacement in _PATTERNS:
        text = pattern.sub(replacement, text)
    return text
