"""Tells the values of a configuration that may be shown from those that may be secrets.

A value is shown only if its form or its key is known to be harmless. So a secret needs no telling name.
"""

from __future__ import annotations

import base64
import contextlib
import json
import re
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import unquote

from ..redact import MASK, names_a_secret

_SECRET_KEY = re.compile(
    r"(?i)(pass(word|wd|phrase)|(?<![a-z])pass|pwd|secret(_args)?|token|credentials?|url[-_]?header|key-data"
    r"|(access|secret|encryption|licen[cs]e|signing|shared|ca)[-_]?key)$"
)
_NAMING_KEY = re.compile(
    r"(?i)(names?|namespaces?|kind|version|image|repository|tag|path|dir|directory|file|domain|types?|mode|policy|class"
    r"|headers?-prefix|(group|username|uid)-headers|suites|gates|plugins|labels|selector|taints|groups?|users?|verbs"
    r"|resources|hosts?|override|sans|interface|component|app|tier|chart|description|schedule|packages|modules|id"
    r"|cluster|context|port|endpoint|usages|runtime-config|checksums|hash|\.crt)$"
)
_SYSTEM_PATH = r"/(etc|var|run|usr|opt|srv|data|home|root|mnt)(/[\w.@+*-]*)+"
_SWITCH = r"(?i:true|false|yes|no|on|off|null|none)?"
_PORT = r"(:\d{1,5})?"
_ADDRESS = rf"(\d{{1,3}}(\.\d{{1,3}}){{3}}|\[?[0-9a-f]{{0,4}}(:[0-9a-f]{{0,4}}){{2,7}}\]?)(/\d{{1,3}})?{_PORT}"
_TIME = r"\d{4}-\d\d-\d\d([T ][\d:.]{5,18}(Z|[+-][\d:]{4,5})?)?"
_PLAIN = re.compile(
    "|".join(
        (
            r".{0,5}",
            # Numbers, versions, quantities, durations, addresses and times.
            r"[<>+-]?v?\d{1,12}(\.\d{1,3}){0,3}(-\d{1,5}|[A-Za-z%]{1,5}\d?|(?:[hms]\d{1,2}){1,2}s)?",
            _ADDRESS,
            _TIME,
            # Words, and Kubernetes' own names.
            r"[a-z]{1,15}|[a-z]{0,15}([A-Z]{1,4}[a-z]{2,15}|No|If|In|On){1,8}[A-Z]{0,4}",
            r"(kube|system|node|control|baremetal|cilium|containerd)([-:][a-z]{1,15}){1,4}",
            r"--?[a-z][a-z0-9-]*",
            # Paths, host names, images and label keys.
            rf"{_SYSTEM_PATH}|(/[a-z0-9._-]{{0,24}})+",
            rf"([a-z0-9-]+\.)+[a-z][a-z0-9]{{0,9}}{_PORT}(/[a-z0-9._-]{{0,31}})*(:v?\d[\w.-]*)?(@sha256:[0-9a-f]+)?",
        )
    )
)
# Neither a document, a URL, an address, a time, nor the name of a Service.
_ANY_WORD = re.compile(rf"(?![{{\[]|.*://|({_ADDRESS}|{_TIME})$).{{8,}}(?<!\.local)(?<!\.svc)")
_URL = re.compile(r"[a-z][a-z0-9+]{0,15}://(?:(?P<login>.*)@)?[^/?]*(?P<path>[^?]*)(?:\?(?P<query>.*))?")
_ASSIGNMENT = re.compile(r"""[\s-]*["']?(?P<key>[A-Za-z_][\w./-]{0,100})["']?(?:\s*=(?!=|$)|:\s)\s*(?P<value>.*)""")
_BETWEEN_WORDS = re.compile(r"""[\s,;"'{}()]+|(?<![^\s"'])[\[\]]+(?![0-9a-f]*:)""")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[^-]*-----END CERTIFICATE-----")
_MOST_DEPTH = 100


def is_secret_key(key: str) -> bool:
    return names_a_secret(key) or bool(_SECRET_KEY.search(key[-40:]))


def _is_naming(key: str) -> bool:
    return bool(_NAMING_KEY.search(key[-40:]))


def _as_json(text: str) -> Any:
    with contextlib.suppress(ValueError, RecursionError):
        return json.loads(text)
    return None


def _decoded(text: str) -> str:
    with contextlib.suppress(ValueError):
        return base64.b64decode(text, validate=True).decode()
    return ""


class Sifter:
    """Gathers in `secrets` what it takes out. `parse` makes data of a text that is a document, or else None."""

    def __init__(self, parse: Callable[[str], Any] = _as_json) -> None:
        self.secrets: set[str] = set()
        self._parse = parse

    def sift(self, value: Any, key: str = "", is_among_secrets: bool = False, depth: int = 0) -> Any:
        """Return plain data with a mask in place of each value that may be a secret.

        Among secrets, even a plain word is one, unless it is short or its key says that it is a name.
        """
        if depth > _MOST_DEPTH:
            return MASK
        if isinstance(value, Mapping):
            return self._mapping(value, key, is_among_secrets or is_secret_key(key), depth + 1)
        if isinstance(value, list):
            # A flag's value may be the next item.
            keys = [item if isinstance(item, str) and re.fullmatch(r"--[\w-]+", item) else key for item in value]
            return [
                self.sift(item, key if isinstance(item, str) and item[:2] == "--" else own, is_among_secrets, depth + 1)
                for item, own in zip(value, [key, *keys])
            ]
        if value is None or isinstance(value, bool):
            return value
        text = _CERTIFICATE.sub("", str(value)).strip()
        is_secret = is_secret_key(key) or bool(is_among_secrets and _ANY_WORD.fullmatch(text) and not _is_naming(key))
        is_harmless = self._take(text) if is_secret else self._is_harmless(text, key, depth)
        return value if is_harmless else _masked(text)

    def _mapping(self, table: Mapping[Any, Any], key: str, is_among_secrets: bool, depth: int) -> dict[str, Any]:
        if table.get("kind") == "CustomResourceDefinition":
            return {}
        for part, read in (("data", _decoded), ("stringData", str)) if table.get("kind") == "Secret" else ():
            for name, text in table[part].items() if isinstance(table.get(part), Mapping) else ():
                self.sift(read(str(text)), str(name), True, depth)
        shown = {}
        for name, item in ((str(name), item) for name, item in table.items()):
            # Flags, variables of the environment and JSON patches give a value's name beside it.
            own = str(table.get("name") or table.get("path") or "").rpartition("/")[2] if name == "value" else name
            own = key if re.search(r"(?i)(labels|selector|checksums)$", key) else own
            own = "authorization" if re.search(r"(?i)(^|url)headers?$", key) else own
            shown[name] = self.sift(item, own, is_among_secrets, depth)
        return {**shown, "value": MASK} if key == "env" and "value" in shown else shown

    def _is_harmless(self, text: str, key: str, depth: int) -> bool:
        if isinstance(document := self._parse(text), (dict, list)):
            return bool(self.sift(document, key, False, depth + 1) == document)
        verdicts = [self._is_harmless_line(line.strip(), key) for line in text.splitlines()]
        return all(verdicts)

    def _take(self, text: str) -> bool:
        if re.fullmatch(f"{_SWITCH}|{_SYSTEM_PATH}", text):
            return True
        # The parts of a login, or of a header, are secrets by themselves.
        for each in (text, _decoded(text.removeprefix("Basic "))):
            lines = [line.strip() for line in each.splitlines() if not line.startswith("-----")]
            parts = [re.split(r"(?:^Bearer |^Basic |: ?)", line)[-1] for line in lines]
            self.secrets.update(filter(str.isprintable, filter(None, lines)), (part for part in parts if part[7:]))
        return False

    def _is_harmless_line(self, line: str, key: str) -> bool:
        if line.startswith("-----"):
            return False
        if match := _ASSIGNMENT.fullmatch(line):
            key, line = match["key"], match["value"].rstrip(",").strip("\"'")
            if is_secret_key(key):
                return line in ("{", "[", "|", "|-", ">", ">-") or self._take(line)
        words = list(filter(None, _BETWEEN_WORDS.split(line)))
        keys = [word.rstrip(":") if word.endswith(":") or word.startswith("--") else key for word in words]
        verdicts = [self._is_harmless_word(word, own) for word, own in zip(words, [key, *keys])]
        if not all(verdicts) and len(words) > 1 and "://" not in line:
            self.secrets.add(line)
        return all(verdicts)

    def _is_harmless_word(self, word: str, key: str) -> bool:
        if not _URL.fullmatch(word) and (match := _ASSIGNMENT.fullmatch(word)):
            is_label = _is_naming(key) and not is_secret_key(match["key"])
            key, word = key if is_label else match["key"], match["value"]
        if url := _URL.fullmatch(word):
            return self._is_harmless_url(url)
        if is_secret_key(key) and not word.startswith("-"):
            return self._take(word)
        if _is_naming(key) or _PLAIN.fullmatch(word.rstrip(":.") or word) or _PLAIN.fullmatch(word):
            return True
        self.secrets.add(word)
        return False

    def _is_harmless_url(self, url: re.Match[str]) -> bool:
        user, _, password = (url["login"] or "").partition(":")
        values = [pair.partition("=")[2] or pair for pair in (url["query"] or "").split("&")]
        steps = [step for step in url["path"].split("/") if not re.fullmatch(r"[a-z0-9._-]{0,24}", step)]
        found = [password or user, *(part for part in (*values, *steps) if not _PLAIN.fullmatch(part))]
        self.secrets.update(form for text in filter(None, found) for form in (text, unquote(text)))
        return not (any(found) or url["query"])


def _masked(text: str) -> str:
    """A flag keeps its name."""
    flag = re.match(r"--[\w-]{1,100}=", text)
    return f"{flag[0] if flag else ''}{MASK}"
