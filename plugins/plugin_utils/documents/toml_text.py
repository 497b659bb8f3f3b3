"""Reads and writes TOML, keeping every type."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.clients.document import MAX_DEPTH, MAX_VALUES
from ...module_utils.errors import KubeError
from ..libraries import library
from .values import clean_text, plain

_TEXT_OR_COMMENT = re.compile(r'"""[\s\S]*?"""|' + r"'''[\s\S]*?'''|'[^'\n]*'|#.*|" + r'"(?:[^"\\\n]|\\.)*"?')


def load(text: str) -> dict[str, Any]:
    tomlkit = library("tomlkit")
    text = clean_text(text)
    # tomlkit would take many seconds to build what is then refused.
    bare = _TEXT_OR_COMMENT.sub("", text)
    if max(bare.count(","), bare.count("=")) > MAX_VALUES:
        raise KubeError(f"It holds more than {MAX_VALUES} values.")
    try:
        return dict(plain(tomlkit.parse(text).unwrap()))
    except RecursionError:
        raise KubeError(f"It is nested more than {MAX_DEPTH} levels deep.") from None
    except (tomlkit.exceptions.TOMLKitError, ValueError) as error:
        raise KubeError(f"It is not valid TOML: {error}.") from None


def dump(document: dict[str, Any]) -> str:
    _require_writable(document, "")
    text = str(library("tomlkit").dumps(document))
    # tomlkit writes an escape of TOML 1.1, which containerd does not read.
    return re.sub(r"\\.", lambda escape: "\\u001b" if escape[0] == "\\e" else escape[0], text)


def _require_writable(value: Any, path: str) -> None:
    if value is None:
        raise KubeError(f"{path} is null, which TOML does not have. Remove the key instead.")
    if isinstance(value, int) and not -(2**63) <= value < 2**63:
        raise KubeError(f"{path} does not fit in the 64 bits of a TOML integer.")
    if re.search(r"[\ud800-\udfff]", path + (value if isinstance(value, str) else "")):
        raise KubeError(f"{path!a} holds bytes that are not UTF-8. Save its source as UTF-8.")
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise KubeError(f"{path or 'The top level'} has a key that is not text. Put it in quotes.")
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        _require_writable(child, f"{path}/{key}")
