"""The lists of kubeadm that merge patches add to: extra arguments, by name, and certSANs.

While patches are merged, a document holds these classes in place of the lists, so that no patch rewrites a whole list.
"""

from __future__ import annotations

import json
from typing import Any

from ...module_utils.errors import KubeError
from .kubeadm import Document

ARGUMENTS = ("extraArgs", "kubeletExtraArgs")


class _Arguments:
    """The last patch that names an argument decides it. A name that it repeats stays repeated, as some flags are."""

    def __init__(self, present: Any) -> None:
        self.layers = [_given_arguments(present or [])]

    def finished(self, as_mapping: bool) -> Any:
        last = {name: index for index, layer in enumerate(self.layers) for name, _ in layer}
        pairs = [
            (name, value)
            for index, layer in enumerate(self.layers)
            for name, value in layer
            if last[name] == index and value is not None
        ]
        if not as_mapping:
            return [{"name": name, "value": value} for name, value in pairs]
        if len(dict(pairs)) < len(pairs):
            raise KubeError("An extra argument is given twice, which kubeadm takes only from Kubernetes 1.31 on.")
        return dict(pairs)


class _Names(list[str]):
    """certSANs, still with their repeats."""


def _merge_arguments(present: Any, given: Any) -> _Arguments:
    merged = present if isinstance(present, _Arguments) else _Arguments(present)
    merged.layers.append(_given_arguments(given))
    return merged


def _merge_names(present: Any, given: Any) -> _Names:
    merged = present if isinstance(present, _Names) else _Names(_given_names(present or []))
    merged.extend(_given_names(given))
    return merged


MERGERS = {**dict.fromkeys(ARGUMENTS, _merge_arguments), "certSANs": _merge_names}


def finish(document: Document, as_mapping: bool) -> None:
    """Put plain lists back. `as_mapping` gives extra arguments the form of v1beta3."""
    sections = [document]
    for parent in sections:
        for key, value in parent.items():
            if isinstance(value, _Arguments):
                parent[key] = value.finished(as_mapping)
            elif isinstance(value, _Names):
                parent[key] = list(dict.fromkeys(value))
            elif isinstance(value, dict):
                sections.append(value)


def _given_names(names: Any) -> list[str]:
    if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
        raise KubeError("certSANs is a list of names and addresses, as text.")
    return names


def _given_arguments(value: Any) -> list[tuple[str, str | None]]:
    """Either form serves for either version, so that one patch fits a mixed inventory."""
    if isinstance(value, list) and all(_is_argument(item) for item in value):
        pairs = [(item["name"], item.get("value", "")) for item in value]
    elif isinstance(value, dict):
        pairs = list(value.items())
    else:
        raise KubeError("Extra arguments are a mapping, or a list of mappings with name and value.")
    return [(str(name).lstrip("-"), _argument_text(name, item)) for name, item in pairs]


def _is_argument(item: Any) -> bool:
    return isinstance(item, dict) and isinstance(item.get("name"), str) and set(item) <= {"name", "value"}


def _argument_text(name: str, value: Any) -> str | None:
    if isinstance(value, (dict, list)):
        raise KubeError(f"The value of the extra argument {name} is text, not a mapping or list.")
    if isinstance(value, float):
        raise KubeError(
            f"The value of the extra argument {name} is a number, and YAML drops digits from numbers "
            "(1.30 becomes 1.3). Put it in quotes."
        )
    return value if value is None or isinstance(value, str) else json.dumps(value)
