"""Merge patches (RFC 7386) and JSON patches (RFC 6902), and lists of them in a time that grows with their length."""

from __future__ import annotations

import copy
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..libraries import library
from .values import Copier, plain

T = TypeVar("T")
Merger = Callable[[Any, Any], Any]
# Patches as they were given, each after its name in messages.
Batch = Sequence[tuple[str, Any]]

_MEMBERS = {
    "add": "value",
    "replace": "value",
    "test": "value",
    "move": "from",
    "copy": "from",
    "remove": "path",
}
_ROOT = "document"


def in_batches(
    document: T, variable: str, patches: Sequence[Any], apply: Callable[[T, Batch], T], findings: Findings
) -> T:
    """Apply a variable's patches in order, leaving out and reporting each that fails.

    `apply` returns a patched copy. To copy and check a document costs as much as it is large, so that is done once
    for all patches. A batch that fails is halved until the patch at fault is alone.
    """

    def run(document: T, batch: Batch) -> T:
        try:
            return apply(document, batch)
        except KubeError as error:
            if len(batch) == 1:
                findings.problem(batch[0][0], str(error))
                return document
        middle = len(batch) // 2
        return run(run(document, batch[:middle]), batch[middle:])

    named = [(f"{variable}[{index}]", given) for index, given in enumerate(patches)]
    return run(document, named) if named else document


def merge(document: Any, patch: Any, special: Mapping[str, Merger] | None = None, in_place: bool = False) -> Any:
    """`special` has, by key, the functions that merge in another way than the RFC."""
    if not isinstance(patch, dict):
        return copy.deepcopy(patch)
    if not isinstance(document, dict):
        document = {}
    result = document if in_place else dict(document)
    for key, value in patch.items():
        if value is None:
            result.pop(key, None)
        elif special and key in special:
            result[key] = special[key](result.get(key), value)
        else:
            result[key] = merge(result.get(key), value, special, in_place)
    return result


def apply_operations(document: Any, operations: Any) -> Any:
    return plain(operate_in_place(plain(document), operations, Copier()))


def operate_in_place(document: Any, operations: Any, copier: Copier) -> Any:
    """What the operations add counts against `copier`'s limits, since each copy can double the document."""
    if not isinstance(operations, list):
        raise KubeError("A JSON patch is a list of operations, each with op and path.")
    jsonpatch, jsonpointer = library("jsonpatch"), library("jsonpointer")
    # With the document under a key, the whole of it is a target like any other.
    holder = {_ROOT: document}
    for number, operation in enumerate(operations, 1):
        name = f"Operation {number}"
        try:
            _require_wellformed(operation)
            name += f" ({operation['op']} {operation['path']})"
            step = {"op": operation["op"], "path": f"/{_ROOT}{operation['path']}"}
            if _MEMBERS[step["op"]] == "value":
                step["value"] = copier.copy(operation["value"])
            elif _MEMBERS[step["op"]] == "from":
                step["from"] = f"/{_ROOT}{operation['from']}"
            if step["op"] in ("copy", "test"):
                # For a test, the library would call a missing place another value.
                present = jsonpointer.resolve_pointer(holder, step.get("from", step["path"]))
                if isinstance(present, jsonpointer.EndOfList):
                    raise LookupError
                if step["op"] == "copy":
                    copier.copy(present)
            jsonpatch.apply_patch(holder, [step], in_place=True)
        except KubeError as error:
            raise KubeError(f"{name} fails: {error}") from None
        # The library's own messages would quote the document, secrets included.
        except jsonpatch.JsonPatchTestFailed:
            raise KubeError(f"{name} fails: the value there is another.") from None
        except (jsonpatch.JsonPatchException, jsonpointer.JsonPointerException, LookupError, TypeError):
            raise KubeError(f"{name} fails: the document has no such place.") from None
    return holder.get(_ROOT)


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
    if kind == "move" and operation["path"].startswith(operation["from"] + "/"):
        raise KubeError("a value cannot move into itself.")
