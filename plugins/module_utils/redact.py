"""The one redactor: every message, warning and diff passes through it.

No pattern can match the same text in two ways, which keeps the time linear. They are compiled at their first use, as
most steps on a node have nothing to redact.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterable

MASK = "********"

_NAME = (
    r"(?:[\w.-]{0,64}(?:password|passwd|secret|token|authorization|(?:api|private|certificate|secret|access)[-_]?key)"
    r"|client-key-data|auth|manifest[-_]url[-_]header)"
)
_LONG_STRING = r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*"{3,5}(?!")|\'\'\'(?:[^']|'(?!''))*'{3,5}(?!')'''
_OPEN_STRING = r""""(?!"")(?:[^"\\\n]|\\.)*""", r"""'(?:[^'\n]|'')*"""
_STRING = rf"""(?:{_LONG_STRING}|{_OPEN_STRING[0]}"|{_OPEN_STRING[1]}'(?!'))"""
# A line that was cut short has lost its closing quote.
_QUOTED = rf"(?:{_STRING}|(?:{'|'.join(_OPEN_STRING)})\\?$)"
_WORD = r"""(?:[^\s"'\\,]|\\\S)+"""
_YAML_WORD = r"""(?![\["'{#&]|(?:true|false|null)\s*$)\S+(?=[ \t\r]*$|[ \t]+[#])"""

# Strings are passed over as wholes, so that what stands inside one is never taken for the syntax around it.
_SCAN = rf"""(?imx)
      (?<![\w.])(?P<name>(?P<quote>["']?){_NAME}(?P=quote))
      (?: (?P<sign>[ \t]*=[ \t]*|:[ \t]*)(?P<list>\[\s*)?(?P<quoted>{_QUOTED}(?(list)(?:[\s,]+{_QUOTED})*))
        | (?P<dash>:\s+-[ ])(?P<items>(?:{_STRING}|{_YAML_WORD})(?:\s+-[ ](?:{_STRING}|{_YAML_WORD}))*)
        | (?P<spaced>[ \t]+=[ \t]*|=[ \t]+)(?!(?:true|false)\b)[^\s"',\[\]{{}}]+
        | =(?![\[{{]|(?:true|false)\b)(?P<word>{_WORD})
      )
    | (?<![\w\\])(?P<string>{_STRING})(?!\w)
    """
_IN_STRING = rf"""(?ix)(?<![\w.])(?P<name>{_NAME}(?:\\?["'])?(?:[ \t]*=[ \t]*|:[ \t]*(?=\\?["'])))
    (?: (?P<quote>\\?["'])(?:(?!(?P=quote))(?:[^\\\n]|\\.))+(?P=quote)
      | (?<!:)(?![\[{{]|(?:true|false)\b)(?:[^\s"'\\,]|\\[^\s"])+
    )"""
_POD_URL = r"(?:manifest[-_]url|staticPodURL)\W{1,16}(?:value\W{1,4})?https?://"
_TO_NEXT_FLAG = r""".+?(?=["']?(?:,? ["'\\]{0,4}--[a-z]|\r?$))"""
_SHAPES = (
    # A password may hold commas, spaces and quotes.
    (rf"(?m)(--storage[-_]driver[-_]password=){_TO_NEXT_FLAG}", rf"\1{MASK}"),
    # The kubelet's headers for static pods have any name and any value: as a flag, as a field, and in its log.
    (rf"(?m)(--manifest[-_]url[-_]header(?:=| (?=\S{{1,200}}:))){_TO_NEXT_FLAG}", rf"\1{MASK}"),
    (r"(?m)^( {0,16})(staticPodURLHeader:)\r?(?:\n\1 .*)+", rf'\1\2 "{MASK}"'),
    (r"(Adding pod URL with HTTP header\W{1,2}).+", rf"\1{MASK}"),
    # So may the login or the query of their URL be a secret.
    (rf"""({_POD_URL})[^\s"'/@:]{{1,2000}}@""", rf"\1{MASK}@"),
    (rf"""({_POD_URL}[^\s"'?]{{1,2000}}\?)[^\s"'\\]+""", rf"\1{MASK}"),
    (r"(?s)(-----BEGIN [A-Z ]*PRIVATE KEY-----).*?(-----END [A-Z ]*KEY-----|\Z)", rf"\1{MASK}\2"),
    # Before a port, that shape is a host's name.
    (r"(?<![\w.-])([a-z0-9]{6})\.[a-z0-9]{16}(?![\w-]|\.\w|:[0-9]{2,5}(?![\w@]))", rf"\1.{MASK}"),
    (r"""(://[^/\s:@"]*:)(?:[^/\s"\\]|\\[^/\s])*@""", rf"\1{MASK}@"),
    # A plain word after these is the rest of a sentence.
    (r"\b(Bearer|Basic) (?![A-Z]?[a-z]{1,15}\b(?![.+/=~-]\S|=))[\w.+/=~-]{12,}", rf"\1 {MASK}"),
    (r"(--(?:certificate-key|token) )(?![a-z]{1,11}\b(?![.+/=~-]\w))[\w.+/=~-]+", rf"\1{MASK}"),
)
# A bare YAML value counts only on a line of its own: "invalid token: it has expired" is a reason.
_YAML_VALUES = (
    rf"^(?P<key> *(?:- )?{_NAME}: +)[|>][+-]?\r?\n(?P<margin> +)\S.*(?:\n+(?P=margin).*)*",
    r"^(?P<key> *(?:- )?[\w.-]{0,64}(?:password|passwd|authorization): +)"
    r"""[^\s"'\[{#&][^\s:#]*(?: [^\s:#]+)+(?=\r?$)""",
    rf"^(?P<key>[ \t]*(?:- )?{_NAME}:[ \t]+){_YAML_WORD}",
    rf"""(?P<key>\bname"?: "?{_NAME}"?,?\s+"?value"?: )(?:{_STRING}|{_YAML_WORD})""",
    # To YAML, a bare value that begins with the mask would be an alias.
    rf"^(?P<key>[ \t]*(?:- |(?:- )?[\w.-]+: )){re.escape(MASK)}\S*(?=\r?$)",
)


def _mask_in_string(match: re.Match[str]) -> str:
    quote = match["quote"] or ""
    return f"{match['name']}{quote}{MASK}{quote}"


def _mask(match: re.Match[str]) -> str:
    if string := match["string"]:
        edge = 3 if len(string) >= 6 and string[:3] == string[0] * 3 == string[-3:] else 1
        return string[:edge] + re.sub(_IN_STRING, _mask_in_string, string[edge:-edge]) + string[-edge:]
    if match["quoted"] in ('""', "''"):
        return match[0]
    if match["word"]:
        # In TOML the mask needs quotes; among flags it does not.
        starts_line = match.string[max(match.start() - 1, 0) : match.start()] in ("", "\n")
        return f'{match["name"]}="{MASK}"' if starts_line else f"{match['name']}={MASK}"
    return f'{match["name"]}{match["sign"] or match["dash"] or match["spaced"]}{match["list"] or ""}"{MASK}"'


def _mask_given(text: str, secrets: Iterable[str]) -> str:
    """A secret may also stand escaped, in JSON, TOML or one of Python's messages."""
    forms = {
        form
        for secret in filter(None, secrets)
        for form in (secret, repr(secret)[1:-1], json.dumps(secret)[1:-1], json.dumps(secret, ensure_ascii=False)[1:-1])
    }
    longest_first = sorted({*forms, MASK}, key=len, reverse=True)
    return re.sub("|".join(map(re.escape, longest_first)), MASK, text) if forms else text


def names_a_secret(key: str) -> bool:
    return bool(re.fullmatch(_NAME, key, re.IGNORECASE))


def redact(text: str, secrets: Iterable[str] = ()) -> str:
    """Mask the given secrets and whatever has the shape of one. TOML and YAML stay parsable."""
    # Bytes that are not UTF-8 cannot be put in a result.
    text = _mask_given(text, secrets).encode(errors="replace").decode()
    for pattern, replacement in _SHAPES:
        text = re.sub(pattern, replacement, text)
    text = re.sub(_SCAN, _mask, text)
    for pattern in _YAML_VALUES:
        text = re.sub(pattern, rf'\g<key>"{MASK}"', text, flags=re.IGNORECASE | re.MULTILINE)
    return text
