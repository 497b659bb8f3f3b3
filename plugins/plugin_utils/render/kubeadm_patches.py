"""Applies users' patches to kubeadm's documents."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..documents import patch as patching
from ..documents import yaml_text
from ..documents.values import Copier, as_json, plain
from . import kubeadm_lists
from .kubeadm import Document, arguments_of

_GROUP = "kubeadm.k8s.io/"
# The sections that later steps read before kubeadm has judged them.
_SECTIONS = ("apiServer", "controllerManager", "discovery", "etcd", "networking", "nodeRegistration", "scheduler")


@dataclass(frozen=True)
class Patch:
    """`change` alters a document in place. A group or version that is None matches any."""

    kind: str
    group: str | None
    version: str | None
    change: Callable[[Document, Copier], Any]

    def matches(self, document: Document) -> bool:
        group, _, version = str(document.get("apiVersion")).rpartition("/")
        return document.get("kind") == self.kind and self.group in (None, group) and self.version in (None, version)

    def mismatch(self, documents: list[Document]) -> str:
        target = "/".join(str(part) for part in (self.group, self.version) if part)
        known = ", ".join(f"{document.get('kind')} ({document.get('apiVersion')})" for document in documents)
        return f"The patch for {self.kind}{f' ({target})' if target else ''} matches none of: {known}."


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
    read: Callable[[Document], Patch],
    findings: Findings,
    warn_if_unmatched: bool = False,
) -> list[Document]:
    """Apply one variable's patches in order. `read` is `merge_patch` or `json_patch`."""

    def apply_batch(before: list[Document], batch: patching.Batch) -> list[Document]:
        changed: dict[int, Document] = {}
        copier = Copier()
        for subject, given in batch:
            for patch in map(read, _each_patch(given)):
                targets = [index for index, document in enumerate(before) if patch.matches(document)]
                if not targets:
                    note = findings.warn if warn_if_unmatched else findings.problem
                    note(f"{subject}: {patch.mismatch(before)}")
                for index in targets:
                    document = changed[index] if index in changed else plain(before[index])
                    changed[index] = _same_identity(before[index], patch.change(document, copier))
        return [_checked(changed[index]) if index in changed else document for index, document in enumerate(before)]

    return patching.in_batches(documents, variable, patches, apply_batch, findings)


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


def _same_identity(before: Document, after: Any) -> Document:
    if not isinstance(after, dict) or any(after.get(key) != before.get(key) for key in ("apiVersion", "kind")):
        raise KubeError("A patch cannot change a document's apiVersion or kind.")
    # A name in a patch is ignored.
    if "metadata" not in before:
        after.pop("metadata", None)
    return after


def _checked(patched: Document) -> Document:
    if _is_kubeadms(patched):
        kubeadm_lists.finish(patched, as_mapping=patched["apiVersion"] == f"{_GROUP}v1beta3")
        for name in _SECTIONS:
            section = patched.get(name)
            if section is not None and not isinstance(section, dict):
                raise KubeError(f"{name} of {patched['kind']} must be a mapping.")
            for key in kubeadm_lists.ARGUMENTS:
                arguments_of((section or {}).get(key))
    return dict(plain(patched))


def merge_patch(patch: Document) -> Patch:
    body = {key: value for key, value in _without_placeholder(patch).items() if key != "apiVersion"}
    group, _, version = str(patch.get("apiVersion") or "").rpartition("/")

    def change(document: Document, _: Copier) -> Any:
        special = kubeadm_lists.MERGERS if _is_kubeadms(document) else None
        return patching.merge(document, body, special, in_place=True)

    return Patch(patch["kind"], group if version else group or None, version or None, change)


def json_patch(patch: Document) -> Patch:
    if "patch" not in patch or not set(patch) <= {"group", "version", "kind", "patch"}:
        raise KubeError("A JSON patch has the keys kind and patch, and may have group and version.")
    operations = as_json(yaml_text.load(patch["patch"])) if isinstance(patch["patch"], str) else patch["patch"]

    def change(document: Document, copier: Copier) -> Any:
        return patching.operate_in_place(document, operations, copier)

    return Patch(patch["kind"], patch.get("group") or None, patch.get("version") or None, change)
