"""Reads a value that may be given as data, as its text, or as the path of a file on the controller."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar

from ...module_utils import text
from ...module_utils.errors import KubeError
from ..documents import yaml_text
from ..documents.values import Copier, as_json
from . import parsers

T = TypeVar("T")


def file(path: str, parse: Callable[[bytes], T]) -> T:
    def unvaulted(content: bytes) -> T:
        if content.startswith(b"$ANSIBLE_VAULT"):
            raise KubeError("It is in a vault. Give its text, as lookup('ansible.builtin.unvault', PATH) returns it.")
        return parse(content)

    found = text.read(parsers.controller_path(path), unvaulted)
    if found is None:
        raise KubeError(f"The controller has no file {parsers.controller_path(path)}.")
    return found


def in_bytes(content: bytes) -> list[Any]:
    return [as_json(Copier().copy(document)) for document in yaml_text.parse_all(content) if document is not None]


def is_path(value: Any) -> bool:
    return isinstance(value, str) and "\n" not in value.strip() and isinstance(parsers.structure(value), str)


def documents(value: Any) -> list[Any]:
    if is_path(value):
        return file(value, in_bytes)
    return list(map(as_json, yaml_text.load_all(value) if isinstance(value, str) else [value]))


def document(value: Any) -> Any:
    found = documents(value)
    if len(found) != 1:
        raise KubeError(f"It holds {len(found)} YAML documents. Give one.")
    return found[0]
