"""Reads values as people give them: typed in YAML, or as text from INI, -e and surveys.

Each error is a sentence that can follow the variable's name.
"""

from __future__ import annotations

import functools
import os
import re
from collections.abc import Callable
from ipaddress import ip_network
from typing import Any, TypeVar, cast
from urllib.parse import urlsplit

from ...module_utils import names
from ...module_utils import text as saved
from ...module_utils.errors import KubeError
from ...module_utils.options import each, entries
from ...module_utils.redact import MASK
from ..documents import yaml_text
from ..documents.values import clean_text, plain

Parser = Callable[[Any], Any]
_Maker = TypeVar("_Maker", bound=Callable[..., Parser])

_SWITCH = {
    **dict.fromkeys(("true", "yes", "on", "y", "1"), True),
    **dict.fromkeys(("false", "no", "off", "n", "0"), False),
}


def _with_recipe(maker: _Maker) -> _Maker:
    """Each parser that it makes says how it was made. The JSON Schema of the variables is written from that."""

    @functools.wraps(maker)
    def make(*arguments: Any, **named: Any) -> Parser:
        parse = maker(*arguments, **named)
        vars(parse)["recipe"] = (maker.__name__, arguments, named)
        return parse

    return cast(_Maker, make)


def shown(value: Any) -> str:
    """Name a value in an error. A list or mapping may hold a password, and so may what precedes an @."""
    if isinstance(value, (dict, list)):
        return "A mapping" if isinstance(value, dict) else "A list"
    return repr(re.sub(r"(?s)\A(\w+://)?.*@", rf"\1{MASK}@", value)) if isinstance(value, str) else str(value)


def unquoted(line: str) -> str:
    """A survey keeps the quotes that YAML and a shell would have taken off."""
    match = re.fullmatch(r"""\s*(?:"([^"\\\n]*)"|'([^'\n]*)')\s*""", line)
    return match[1] or match[2] or "" if match else line


def unwrapped(value: Any) -> Any:
    """A given value as plain data. Text loses a byte order mark and the quotes around it."""
    value = plain(value)
    return unquoted(saved.given(value)) if isinstance(value, str) else value


def is_blank(value: Any) -> bool:
    """Null, an empty survey answer, or what ansible-core before 2.19 makes of `omit`."""
    return value is None or (isinstance(value, str) and (not value.strip() or value.startswith("__omit_place_holder_")))


def trimmed(value: Any) -> Any:
    """One line of text loses the space around it, such as the line break that ends a vaulted value."""
    return value.strip() if isinstance(value, str) and "\n" not in value.strip() else value


def text(value: Any) -> str:
    if isinstance(value, (bool, float)) or not isinstance(value, (str, int)):
        raise KubeError(f"{shown(value)} is not text. Put it in quotes.")
    result = saved.given(str(value)).strip()
    if not result.isprintable():
        raise KubeError(f"{shown(result)} holds a line break or control character. Give one line of text.")
    return result


@_with_recipe
def matching(pattern: str, expected: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if not re.fullmatch(pattern, text(value), re.ASCII):
            raise KubeError(f"{shown(value)} is not {expected}.")
        return text(value)

    return parse


def switch(value: Any) -> bool:
    try:
        return _SWITCH[str(value).strip().lower()]
    except KeyError:
        raise KubeError(f"{shown(value)} is neither true nor false. Give true, false, yes or no.") from None


@_with_recipe
def integer(least: int, most: int) -> Callable[[Any], int]:
    def parse(value: Any) -> int:
        # Jinja divides 3600 by 2 into 1800.0.
        digits = str(value).strip().removesuffix(".0")
        if not re.fullmatch(r"-?[0-9]{1,19}", digits) or not least <= int(digits) <= most:
            raise KubeError(f"{shown(value)} is not a whole number from {least} to {most}.")
        return int(digits)

    return parse


seconds = integer(1, 86400)


@_with_recipe
def choice(*choices: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        if str(value).strip().lower() not in choices:
            raise KubeError(f"{shown(value)} is not one of {', '.join(choices)}.")
        return str(value).strip().lower()

    return parse


def structure(value: Any) -> Any:
    """Read text that is a YAML or JSON list or mapping; other text stays text, without its comments."""
    if not isinstance(value, str):
        return value
    bare = re.sub(r"""("[^"\n]*"|'[^'\n]*')|(?<!\S)#.*""", r"\1", clean_text(value))
    is_structured = re.match(r"""\s*([\[{]|-\s|---|([^\s=]+|"[^"]*"|'[^']*') *(?<!:):(\s|$))""", bare)
    return yaml_text.load(value) if is_structured else bare


def items(value: Any) -> list[Any]:
    value = structure(value)
    if isinstance(value, str):
        return entries(list(map(unquoted, entries(value.replace("\n", ",")))))
    return entries(value)


@_with_recipe
def list_of(parse: Parser) -> Callable[[Any], list[Any]]:
    def entry(item: Any) -> Any:
        try:
            return parse(item)
        except KubeError as error:
            runs_on = isinstance(item, str) and re.search(r"[\s;]", item)
            raise KubeError(f"{error} Put commas or line breaks between entries." if runs_on else str(error)) from None

    return lambda value: each(entry, items(value))


def mapping(value: Any) -> dict[str, Any]:
    """Read a mapping, its YAML or JSON text, or key=value pairs in a list or with commas between."""
    return {key: trimmed(item) for key, item in _pairs(value).items()}


def _pairs(value: Any) -> dict[str, Any]:
    value = structure(value)
    if isinstance(value, dict):
        return {str(key).strip(): item for key, item in value.items()}
    # For `reserved=cpu=1,memory=1Gi` or `--a=1 --b=2`, any guess would be wrong for someone.
    if isinstance(value, str) and any(map(_is_ambiguous, value.splitlines())):
        raise KubeError("It is not clear where one key=value pair ends. Give a list of pairs, or a mapping.")
    found: dict[str, str] = {}
    for pair in value if isinstance(value, list) else items(value):
        if not isinstance(pair, str) or "=" not in pair:
            cause = " A value that holds a comma needs key: value." if found and isinstance(value, str) else ""
            raise KubeError(f"The value is not a mapping. Give key: value lines, or key=value pairs.{cause}")
        key, _, item = map(str.strip, pair.partition("="))
        if key in found:
            raise KubeError(f"{shown(key)} is given twice.")
        found[key] = unquoted(item)
    return found


def _is_ambiguous(line: str) -> bool:
    pairs = entries(line)
    return any(pair.count("=") > 1 and (pair is not pairs[-1] or " " in pair) for pair in pairs)


@_with_recipe
def mapping_of(parse_key: Parser, parse_value: Parser) -> Callable[[Any], dict[str, Any]]:
    def pair(item: tuple[str, Any]) -> tuple[str, Any]:
        key = parse_key(item[0])
        try:
            return key, parse_value(item[1])
        except KubeError as error:
            raise KubeError(f"In {key}: {error}") from None

    return lambda value: dict(each(pair, _pairs(value).items()))


@_with_recipe
def record(**fields: Parser) -> Callable[[Any], dict[str, Any]]:
    """A mapping with only these keys, all optional. An empty field is unset, unless it is a secret."""

    def parse(value: Any) -> dict[str, Any]:
        # The value is not shown, as it may hold a password.
        if not isinstance(found := structure({} if is_blank(value) else value), dict):
            raise KubeError(f"Give a mapping with the keys {', '.join(fields)}.")
        # `password:secret` without its space is a key.
        unknown = [re.sub(r"(?s)([:= ]).+", rf"\1{MASK}", str(key)) for key in found if key not in fields]
        if unknown:
            raise KubeError(f"{', '.join(unknown)} is not one of {', '.join(fields)}.")
        given = {k: v for k, v in found.items() if (v is not None if fields[k] is secret else not is_blank(v))}
        return {key: mapping_of(text, fields[key])({key: item})[key] for key, item in given.items()}

    return parse


def secret(value: Any) -> str:
    # Not even a whole number: YAML reads 0123 as 83.
    if not isinstance(value, str):
        raise KubeError("The value is not text. Put it in quotes.")
    return saved.given(value).removesuffix("\n").removesuffix("\r")


def cidr(value: Any) -> str:
    address, slash, length = str(value).partition("/")
    try:
        if not (slash and length.isdecimal()):
            raise ValueError
        network = ip_network(f"{names.ip_address(address)}/{length}", strict=False)
    except (ValueError, KubeError):
        raise KubeError(f"{shown(value)} is not a CIDR. Give one such as 10.244.0.0/16 or fd00:10:244::/56.") from None
    if network.network_address != names.ip_address(address):
        raise KubeError(f"{value!r} has host bits set. Did you mean {network}?")
    return str(network)


def subnets(value: Any) -> list[str]:
    found = list_of(cidr)(value)
    if len({":" in subnet for subnet in found}) < len(found):
        raise KubeError(f"{', '.join(found)} are too many. Give at most one IPv4 and one IPv6 CIDR.")
    return found


def address(value: Any) -> str:
    return str(names.ip_address(text(value)))


def host(value: Any) -> str:
    """A DNS name or an address."""
    name = text(value).lower()
    if ":" in name or re.fullmatch(r"[0-9.]+", name):
        return address(name)
    try:
        return names.node_name(name)
    except KubeError:
        raise KubeError(f"{shown(value)} is neither a DNS name nor an IP address.") from None


def endpoint(value: Any) -> tuple[str, int | None]:
    """host[:port], with https:// before it or not."""
    given = text(value).removeprefix("https://").removesuffix("/")
    match = re.fullmatch(r"(?:\[([^\]]+)\]|([^:]+))(?::([0-9]+))?|([0-9a-fA-F:]+)", given)
    if not match:
        raise KubeError(f"{shown(value)} is not host[:port]. Put an IPv6 address in brackets, as in [fd00::1]:6443.")
    return host(match[1] or match[2] or match[4]), integer(1, 65535)(match[3]) if match[3] else None


@_with_recipe
def url(*schemes: str) -> Callable[[Any], str]:
    def parse(value: Any) -> str:
        try:
            parts = urlsplit(text(value))
            is_valid = parts.scheme in schemes and (parts.hostname or parts.scheme == "file") and parts.port != 0
        except ValueError:
            is_valid = False
        if not is_valid or not re.fullmatch(r"[!-~]+", text(value)):
            raise KubeError(f"{shown(value)} is not a URL that begins with {' or '.join(s + '://' for s in schemes)}.")
        if re.search(r"[?#]", text(value)):
            raise KubeError("The URL holds ? or #, so no path can follow it. In a password, write %3F or %23.")
        return text(value).rstrip("/")

    return parse


node_path = matching(r"/.*", "an absolute path")


def controller_path(value: Any) -> str:
    return os.path.abspath(os.path.expanduser(text(value)))
