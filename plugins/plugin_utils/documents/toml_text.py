"""Reads and writes TOML, keeping every type."""

from __future__ import annotations

from typing import Any

from ...module_utils.errors import KubeError
from ..libraries import library
from .values import MAX_DEPTH, clean_text, plain


def load(text: str) -> dict[str, Any]:
    tomlkit = library("tomlkit")
    try:
        return dict(plain(tomlkit.parse(clean_text(text)).unwrap()))
    except RecursionError:
        raise KubeError(f"It is nested more than {MAX_DEPTH} levels deep.") from None
    except (tomlkit.exceptions.TOMLKitError, ValueError) as error:
        raise KubeError(f"It is not valid TOML: {error}.") from None


def dump(document: dict[str, Any]) -> str:
    _require_writable(document, "")
    return str(library("tomlkit").dumps(document))


def _require_writable(value: Any, path: str) -> None:
    if value is None:
        raise KubeError(f"{path} is null, which TOML does not have. Remove the key instead.")
    if isinstance(value, dict) and not all(isinstance(key, str) for key in value):
        raise KubeError(f"{path or 'The top level'} has a key that is not text. Put it in quotes.")
    children = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    for key, child in children:
        _require_writable(child, f"{path}/{key}")
