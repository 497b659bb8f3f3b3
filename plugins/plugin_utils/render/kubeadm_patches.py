"""Applies users' patches to kubeadm's documents."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...module_utils.errors import KubeError
from ..documents import patch as patching
from ..documents import yaml_text
from ..findings import Findings
from .kubeadm import Document, arguments_of


class Unmatched(KubeError):
    """A patch is for none of the documents."""


def apply(
    documents: list[Document],
    variable: str,
    patches: Sequence[Any],
    apply_one: Callable[[list[Document], Any], list[Document]],
    findings: Findings,
    warn_if_unmatched: bool = False,
) -> list[Document]:
    """Apply one variable's patches in order, with `merge_patch` or `json_patch`."""
    for index, given in enumerate(patches):
        with findings.about(f"{variable}[{index}]"):
            for patch in _each_patch(given):
                try:
                    documents = apply_one(documents, patch)
                except Unmatched as error:
                    if not warn_if_unmatched:
                        raise
                    findings.warn(f"{variable}[{index}]: {error}")
    return documents


def _each_patch(given: Any) -> Iterator[Document]:
    for item in yaml_text.load_all(given) if isinstance(given, str) else [given]:
        for patch in item if isinstance(item, list) else [item]:
            if not isinstance(patch, dict) or not isinstance(patch.get("kind"), str):
                raise KubeError("A patch is a mapping with a kind, such as ClusterConfiguration.")
            # Dates that YAML made of bare words go back to text, and keys become text.
            yield json.loads(json.dumps(patch, default=str))


def _patched(
    documents: list[Document], kind: str, group: Any, version: Any, change: Callable[[Document], Any]
) -> list[Document]:
    def matches(document: Document) -> bool:
        own_group, _, own_version = str(document.get("apiVersion")).rpartition("/")
        return document.get("kind") == kind and group in (None, own_group) and version in (None, own_version)

    def changed(document: Document) -> Document:
        result = change(document)
        if not isinstance(result, dict) or any(result.get(k) != document.get(k) for k in ("apiVersion", "kind")):
            raise KubeError("A patch cannot change a document's apiVersion or kind.")
        # kind's patches name their target "config", which kubeadm does not take.
        return {key: value for key, value in result.items() if key != "metadata"}

    if not any(map(matches, documents)):
        target = "/".join(str(part) for part in (group, version) if part)
        known = ", ".join(f"{document.get('kind')} ({document.get('apiVersion')})" for document in documents)
        raise Unmatched(f"The patch for {kind}{f' ({target})' if target else ''} matches none of: {known}.")
    return [changed(document) if matches(document) else document for document in documents]


def merge_patch(documents: list[Document], patch: Document) -> list[Document]:
    group, _, version = str(patch.get("apiVersion") or "").rpartition("/")

    def change(document: Document) -> Any:
        merge_arguments = _merge_map if str(document.get("apiVersion")).endswith("/v1beta3") else _merge_list
        special = {"extraArgs": merge_arguments, "kubeletExtraArgs": merge_arguments, "certSANs": _union}
        return patching.merge(document, patch, special)

    return _patched(documents, patch["kind"], group or None, version or None, change)


def json_patch(documents: list[Document], patch: Document) -> list[Document]:
    if "patch" not in patch or not set(patch) <= {"group", "version", "kind", "patch"}:
        raise KubeError("A JSON patch has the keys kind and patch, and may have group and version.")
    operations = yaml_text.load(patch["patch"]) if isinstance(patch["patch"], str) else patch["patch"]
    group, version = patch.get("group") or None, patch.get("version") or None
    return _patched(documents, patch["kind"], group, version, lambda d: patching.apply_operations(d, operations))


def _given_arguments(value: Any) -> list[tuple[str, str | None]]:
    """Either form serves for either version, so that one patch fits a mixed inventory."""
    if isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        pairs = [(item["name"], item.get("value", "")) for item in value]
    elif isinstance(value, dict):
        pairs = list(value.items())
    else:
        raise KubeError("Extra arguments are a mapping, or a list of mappings with name and value.")
    if any(isinstance(item, (dict, list)) for _, item in pairs):
        raise KubeError("The value of an extra argument is text, not a mapping or list.")
    return [(str(name), item if item is None or isinstance(item, str) else json.dumps(item)) for name, item in pairs]


def _merge_map(present: Any, given: Any) -> dict[str, str]:
    merged = {**arguments_of(present), **dict(_given_arguments(given))}
    return {name: value for name, value in merged.items() if value is not None}


def _merge_list(present: Any, given: Any) -> list[Document]:
    """A name that the patch repeats stays repeated, as some flags are."""
    pairs = _given_arguments(given)
    kept = [pair for pair in _given_arguments(present or []) if pair[0] not in dict(pairs)]
    return [{"name": name, "value": value} for name, value in kept + pairs if value is not None]


def _union(present: Any, given: Any) -> list[str]:
    if not isinstance(given, list):
        raise KubeError("certSANs is a list of names and addresses.")
    return list(dict.fromkeys(map(str, [*(present or []), *given])))
