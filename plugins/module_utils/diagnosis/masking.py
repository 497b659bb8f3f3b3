"""Masks thousands of known secrets in megabytes of logs, also where they are encoded or cut short."""

from __future__ import annotations

import base64
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from ..redact import MASK, redact

# A secret is looked for by this many characters at each of its ends.
_ANCHOR = 8
# This much of either end is masked even if the rest is missing.
_PIECE = 12
_WEB_TOKEN = re.compile(r"\beyJ[\w-]{8,}\.[\w-]*\.?[\w-]*")
_ENCODED = re.compile(r"(?<![\w+/-])[\w+/-]{40,}={0,2}"), re.compile(r"(?<![A-Za-z0-9+/])[A-Za-z0-9+/]{40,}={0,2}")
# More than the redactor dares in a message, whose reader needs every word.
_SHAPES = (
    (r"""(?i)((?:pass(?:word|wd|phrase)|(?:access|secret)[-_]?key)\\?["']?[:=] ?\\?["']?)[^\s"']+""", rf"\1{MASK}"),
    (r"\b((?:Auth|IdentityToken|Token|Secret):)[^\s,}]+", rf"\1{MASK}"),
    # A signed URL has its secret in the query.
    (r"""(?i)([?&][\w-]{0,32}(?:signature|credential|sig|key|verify)=)[^\s&"']+""", rf"\1{MASK}"),
)


def forms(secret: str) -> set[str]:
    """As it is, as JSON, Go and a URL escape it, and as it stands in base64 after any number of other bytes."""
    content = secret.encode(errors="replace")
    escaped = json.dumps(secret, ensure_ascii=False)[1:-1]
    found = {secret, escaped, json.dumps(secret)[1:-1], json.dumps(escaped, ensure_ascii=False)[1:-1]}
    found |= {re.sub("[<>&]", lambda match: f"\\u{ord(match[0]):04x}", escaped), quote(content, safe="")}
    found.add(base64.b64encode(content).decode())
    for before in range(3):
        encoded = base64.b64encode(bytes(before) + content).decode()
        # The characters at its edges also depend on its neighbours.
        own = encoded[(before * 8 + 5) // 6 : (before + len(content)) * 8 // 6]
        if len(own) >= _ANCHOR:
            found |= {own, own.replace("+", "-").replace("/", "_")}
    return found


class Masker:
    """The time that it takes grows with the text plus the secrets, and not with their product."""

    def __init__(self, secrets: Iterable[str]) -> None:
        self._heads: dict[str, list[str]] = defaultdict(list)
        self._tails: dict[str, list[str]] = defaultdict(list)
        short = []
        for form in {form for secret in secrets if secret.strip("*") for form in forms(secret)}:
            if len(form) < _ANCHOR:
                short.append(re.escape(form))
            else:
                self._heads[form[:_ANCHOR]].append(form)
                self._tails[form[-_ANCHOR:]].append(form)
        self._anchors = {*self._heads, *self._tails}
        # Inside a longer word, a few characters are no secret, and the mask would tell which they are.
        words = "|".join(sorted(short, key=len, reverse=True))
        self._short = re.compile(rf"(?<![A-Za-z0-9])(?:{words})(?![A-Za-z0-9])") if short else None

    def known(self, text: str) -> str:
        # A mask inside a token would hide its shape, and leave the rest.
        text = _WEB_TOKEN.sub(MASK, text)
        parts: list[str] = []
        done = 0
        for start, end in sorted(self._spans(text)):
            if start > done or not parts:
                parts += [text[done:start], MASK]
            done = max(done, end)
        text = "".join([*parts, text[done:]])
        return self._short.sub(MASK, text) if self._short else text

    def all(self, text: str) -> str:
        """Also mask whatever has the shape of a secret."""
        text = self.known(text)
        for alphabet in _ENCODED:
            text = alphabet.sub(_unless_words, text)
        text = redact(text)
        for pattern, replacement in _SHAPES:
            text = re.sub(pattern, replacement, text)
        return text

    def _spans(self, text: str) -> Iterator[tuple[int, int]]:
        anchors = self._anchors
        for start in [at for at in range(len(text) if anchors else 0) if text[at : at + _ANCHOR] in anchors]:
            end = start + _ANCHOR
            for form in self._heads.get(text[start:end], ()):
                if text.startswith(form[:_PIECE], start):
                    yield start, start + _alike(form, text[start : start + len(form)])
            for form in self._tails.get(text[start:end], ()):
                if text.endswith(form[-_PIECE:], 0, end):
                    yield end - _alike(form[::-1], text[max(end - len(form), 0) : end][::-1]), end


def _alike(form: str, text: str) -> int:
    """Return how many characters both begin with. `text` is no longer than `form`."""
    return next((at for at, character in enumerate(text) if character != form[at]), len(text))


def _unless_words(match: re.Match[str]) -> str:
    """A key in base64 has many letters of either case. A path, a digest or a long name has not."""
    run = match[0]
    rarer = min(sum(map(str.isupper, run)), sum(map(str.islower, run)))
    return MASK if rarer and (run.endswith("=") or (rarer * 6 >= len(run) and not run.isalpha())) else run
