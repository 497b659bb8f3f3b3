"""Reads the variables for add-ons. The files that they name are read once in a run, by its plan."""

from __future__ import annotations

import re
from typing import Any

from ...module_utils.errors import KubeError
from ..documents.values import as_json
from . import parsers, sources

_name = parsers.matching(
    r"[a-z0-9]([a-z0-9-]{0,51}[a-z0-9])?", "a name of at most 53 lower-case letters, digits and dashes"
)
_namespace = parsers.matching(r"[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?", "a namespace's name")
chart_version = parsers.matching(r"v?[0-9]+\.[0-9]+\.[0-9]+([-+][\w.+-]+)?", "one version of a chart, such as 1.2.3")


def manifests(value: Any) -> list[Any]:
    """Each entry is an object, the text of some, or the path of a file or a directory."""
    is_text = isinstance(value, str) and re.search(r"(?m)^apiVersion:", value)
    found = [value] if is_text else parsers.structure(value)
    found = [found] if isinstance(found, dict) else found if isinstance(found, list) else parsers.items(found)
    if not all(isinstance(entry, (dict, str)) and entry for entry in found):
        raise KubeError("An entry is empty, or is neither an object, nor its text, nor a path on the controller.")
    return [parsers.trimmed(entry) for entry in found]


def values(value: Any) -> dict[str, Any] | str:
    """A mapping, its text, or the path of its file."""
    found = parsers.text(value) if sources.is_path(value) else as_json(parsers.structure(value))
    if not isinstance(found, (dict, str)):
        raise KubeError("Give a mapping, or the path of a file on the controller.")
    return found


def chart(value: Any) -> str:
    found = parsers.text(value)
    if found.startswith("-") or re.match(r"\w+://[^/]*@", found):
        raise KubeError(
            f"{parsers.shown(value)} begins with a dash or holds a login, which helm's command line would show. "
            "Log in with `helm repo add` or `helm registry login`."
        )
    return found


_release_fields = parsers.record(
    name=_name,
    namespace=_namespace,
    chart=chart,
    repo=lambda value: chart(parsers.url("https", "http")(value)),
    version=chart_version,
    values=values,
    wait=parsers.switch,
)


def _release(value: Any) -> dict[str, Any]:
    found = _release_fields(value)
    if not {"name", "chart"} <= found.keys():
        raise KubeError("A release needs name and chart.")
    return found


def releases(value: Any) -> list[dict[str, Any]]:
    found = parsers.structure(value)
    return [_release(item) for item in (found if isinstance(found, list) else [found])]
