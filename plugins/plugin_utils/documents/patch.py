"""Merge patches (RFC 7386) and JSON patches (RFC 6902). Neither changes its input."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping
from typing import Any

from ...module_utils.errors import KubeError
from ..libraries import library
from .values import Copier, plain, same

Merger = Callable[[Any, Any], Any]

_MEMBERS = {
    "add": "value",
    "replace": "value",
    "test": "value",
    "move": "from",
    "copy": "from",
    "remove": "path",
}
_ROOT = "document"


def merge(document: Any, patch: Any, special: Mapping[str, Merger] | None = None) -> Any:
    """`special` has, by key, the functions that merge in another way than the RFC."""
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    result = dict(document) if isinstance(document, dict) else {}
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif special and key in special:
            result[key] = special[key](result.get(key), value)
        else:
            result[key] = merge(result.get(key), value, special)
    return result


def apply_operations(document: Any, operations: Any) -> Any:
    if not isinstance(operations, list):
        raise KubeError("A JSON patch is a list of operations, each with op and path.")
    # With the document under a key, the whole of it is a target like any other.
    holder = {_ROOT: plain(document)}
    # One allowance for all operations, since each copy can double the document.
    copier = Copier()
    errors = (library("jsonpatch").JsonPatchException, library("jsonpointer").JsonPointerException)
    for number, operation in enumerate(operations, 1):
        name = f"Operation {number}"
        try:
            _require_wellformed(operation)
            name += f" ({operation['op']} {operation['path']})"
            _apply(holder, operation, copier)
        except KubeError as error:
            raise KubeError(f"{name} fails: {error}") from None
        except (*errors, LookupError, TypeError):
            # The library's own message would quote the document, secrets included.
            raise KubeError(f"{name} fails: the document has no such place.") from None
    return plain(holder.get(_ROOT))


def _require_wellformed(operation: Any) -> None:
    kind = operation.get("op") if isinstance(operation, dict) else None
    if not isinstance(kind, str) or kind not in _MEMBERS:
        raise KubeError(f"it needs an op, one of {', '.join(_MEMBERS)}.")
    for member in dict.fromkeys(["path", _MEMBERS[kind]]):
        if member not in operation:
            raise KubeError(f"{kind} needs a {member}.")
        pointer = operation[member]
        if member != "value" and not (isinstance(pointer, str) and pointer[:1] in ("", "/")):
            raise KubeError(f"its {member} must be empty or begin with a slash.")
        if member != "value" and re.search(r"~(?![01])", pointer):
            raise KubeError(f"its {member} has a stray ~. Write ~0 for a tilde and ~1 for a slash.")


def _resolve(holder: Any, pointer: str) -> Any:
    """Stricter than the library, which indexes into text and reads 01 as an index."""
    value = holder
    for part in library("jsonpointer").JsonPointer(pointer).parts:
        value = value[_key(value, part)]
    return value


def _key(container: Any, part: str) -> Any:
    if isinstance(container, dict):
        return part
    if isinstance(container, list) and re.fullmatch(r"0|[1-9][0-9]{0,9}", part):
        return int(part)
    raise LookupError(part)


def _apply(holder: dict[str, Any], operation: dict[str, Any], copier: Copier) -> None:
    kind, path = operation["op"], f"/{_ROOT}{operation['path']}"
    if kind == "test":
        if not same(_resolve(holder, path), operation["value"], exact_numbers=False):
            raise KubeError("the value there is another.")
    elif kind == "add":
        _add(holder, path, copier.copy(operation["value"]))
    elif kind == "remove":
        _remove(holder, path)
    elif kind == "replace":
        _resolve(holder, path)
        # An add overwrites a member of a mapping where it stands.
        if isinstance(_resolve(holder, path.rpartition("/")[0]), list):
            _remove(holder, path)
        _add(holder, path, copier.copy(operation["value"]))
    else:
        source = f"/{_ROOT}{operation['from']}"
        value = _resolve(holder, source)
        if kind == "copy":
            _add(holder, path, copier.copy(value))
        elif path.startswith(source + "/"):
            raise KubeError("a value cannot move into itself.")
        elif path != source:
            _remove(holder, source)
            _add(holder, path, value)


def _add(holder: dict[str, Any], path: str, value: Any) -> None:
    parent, _, last = path.rpartition("/")
    _key(_resolve(holder, parent), "0" if last == "-" else last)
    library("jsonpatch").apply_patch(holder, [{"op": "add", "path": path, "value": value}], in_place=True)


def _remove(holder: dict[str, Any], path: str) -> None:
    _resolve(holder, path)
    library("jsonpatch").apply_patch(holder, [{"op": "remove", "path": path}], in_place=True)
