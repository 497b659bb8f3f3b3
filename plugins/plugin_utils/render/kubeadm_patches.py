"""Applies users' patches to kubeadm's documents."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..documents import patch as patching
from ..documents import yaml_text
from ..documents.values import as_json
from .kubeadm import Document, arguments_of

_GROUP = "kubeadm.k8s.io/"
_ARGUMENTS = ("extraArgs", "kubeletExtraArgs")
# The sections that later steps read before kubeadm has judged them.
_SECTIONS = ("apiServer", "controllerManager", "discovery", "etcd", "networking", "nodeRegistration", "scheduler")


class Unmatched(KubeError):
    """A patch is for none of the documents."""


def load(stream: str) -> list[Document]:
    """Read a YAML stream that is to be patched."""
    documents = yaml_text.load_all(stream)
    if not all(isinstance(document, dict) and isinstance(document.get("kind"), str) for document in documents):
        raise KubeError("Each document of the stream must be a mapping with a kind.")
    return [_without_placeholder(as_json(document)) for document in documents]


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


def unapplied(patches: Sequence[Any]) -> Iterator[Any]:
    """Yield the body of each patch as data. What is malformed is passed over here, and reported by `apply`."""
    for given in patches:
        with contextlib.suppress(KubeError):
            for patch in _each_patch(given):
                body = patch.get("patch", patch)
                yield yaml_text.load(body) if isinstance(body, str) else body


def _each_patch(given: Any, levels: int = 2) -> Iterator[Document]:
    """Text may lie two levels deep: a survey gives the whole list as text, and its entries may be text."""
    if isinstance(given, dict) and isinstance(given.get("kind"), str):
        yield as_json(given)
    elif isinstance(given, list):
        for item in given:
            yield from _each_patch(item, levels)
    elif isinstance(given, str) and levels:
        yield from _each_patch(yaml_text.load_all(given), levels - 1)
    else:
        raise KubeError("A patch is a mapping with a kind, such as ClusterConfiguration.")


def _without_placeholder(document: Document) -> Document:
    """kind names its documents and patches "config", which kubeadm does not take."""
    return {key: value for key, value in document.items() if (key, value) != ("metadata", {"name": "config"})}


def _is_kubeadms(document: Document) -> bool:
    return str(document.get("apiVersion")).startswith(_GROUP)


def _checked(before: Document, after: Any) -> Document:
    if not isinstance(after, dict) or any(after.get(key) != before.get(key) for key in ("apiVersion", "kind")):
        raise KubeError("A patch cannot change a document's apiVersion or kind.")
    for name in _SECTIONS if _is_kubeadms(before) else ():
        section = after.get(name)
        if section is not None and not isinstance(section, dict):
            raise KubeError(f"{name} of {before['kind']} must be a mapping.")
        for key in _ARGUMENTS:
            arguments_of((section or {}).get(key))
    # A name in a patch is ignored.
    return {key: value for key, value in after.items() if key != "metadata" or key in before}


def _patched(
    documents: list[Document], kind: str, group: Any, version: Any, change: Callable[[Document], Any]
) -> list[Document]:
    def matches(document: Document) -> bool:
        own_group, _, own_version = str(document.get("apiVersion")).rpartition("/")
        return document.get("kind") == kind and group in (None, own_group) and version in (None, own_version)

    if not any(map(matches, documents)):
        target = "/".join(str(part) for part in (group, version) if part)
        known = ", ".join(f"{document.get('kind')} ({document.get('apiVersion')})" for document in documents)
        raise Unmatched(f"The patch for {kind}{f' ({target})' if target else ''} matches none of: {known}.")
    return [_checked(document, change(document)) if matches(document) else document for document in documents]


def merge_patch(documents: list[Document], patch: Document) -> list[Document]:
    body = {key: value for key, value in _without_placeholder(patch).items() if key != "apiVersion"}
    group, _, version = str(patch.get("apiVersion") or "").rpartition("/")

    def change(document: Document) -> Any:
        merge_arguments = _merge_map if document.get("apiVersion") == f"{_GROUP}v1beta3" else _merge_list
        special = {**dict.fromkeys(_ARGUMENTS, merge_arguments), "certSANs": _union}
        return patching.merge(document, body, special if _is_kubeadms(document) else None)

    return _patched(documents, patch["kind"], group if version else group or None, version or None, change)


def json_patch(documents: list[Document], patch: Document) -> list[Document]:
    if "patch" not in patch or not set(patch) <= {"group", "version", "kind", "patch"}:
        raise KubeError("A JSON patch has the keys kind and patch, and may have group and version.")
    operations = as_json(yaml_text.load(patch["patch"])) if isinstance(patch["patch"], str) else patch["patch"]
    group, version = patch.get("group") or None, patch.get("version") or None
    return _patched(documents, patch["kind"], group, version, lambda d: patching.apply_operations(d, operations))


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


def _merge_map(present: Any, given: Any) -> dict[str, str]:
    merged = _merge_list(present, given)
    found = {item["name"]: item["value"] for item in merged}
    if len(found) < len(merged):
        raise KubeError("An extra argument is given twice, which kubeadm takes only from Kubernetes 1.31 on.")
    return found


def _merge_list(present: Any, given: Any) -> list[Document]:
    """A name that the patch repeats stays repeated, as some flags are."""
    pairs = _given_arguments(given)
    names = {name for name, _ in pairs}
    kept = [pair for pair in _given_arguments(present or []) if pair[0] not in names]
    return [{"name": name, "value": value} for name, value in kept + pairs if value is not None]


def _union(present: Any, given: Any) -> list[str]:
    for names in (present or [], given):
        if not isinstance(names, list) or not all(isinstance(name, str) for name in names):
            raise KubeError("certSANs is a list of names and addresses, as text.")
    return list(dict.fromkeys([*(present or []), *given]))
