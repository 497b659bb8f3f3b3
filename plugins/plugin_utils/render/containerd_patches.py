"""Applies users' patches to a TOML document."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...module_utils.errors import KubeError
from ...module_utils.findings import Findings
from ..documents import toml_text, yaml_text
from ..documents.patch import Batch, in_batches, merge, operate_in_place
from ..documents.values import Copier, clean_text, nested, plain, same
from ..settings import parsers, structures
from .containerd_layout import Config, leaves


def apply_patches(
    document: Config,
    merges: Sequence[Any],
    json_patches: Sequence[Any],
    findings: Findings,
    prefix: str = "kube_containerd_",
) -> Config:
    """A patch that declares another config version is skipped, so that one list serves a mixed fleet.

    In a document without a config version, `version` is a key like any other.
    """
    version = document.get("version")
    is_versioned = isinstance(version, int)

    def fits(subject: str, declared: Any) -> bool:
        if declared is None or parsers.integer(1, 99)(declared) == (version if is_versioned else 1):
            return True
        findings.warn(f"{subject} is for config version {declared} and was skipped; the file has {version or 1}.")
        return False

    def merged(before: Config, batch: Batch) -> Config:
        result: Config = plain(before)
        for subject, given in batch:
            for patch in _merge_patches(given):
                if not is_versioned:
                    merge(result, patch, in_place=True)
                elif fits(subject, patch.get("version")):
                    merge(result, {**patch, "version": version}, in_place=True)
        return result

    def operated(before: Config, batch: Batch) -> Config:
        result, copier = plain(before), Copier()
        for subject, given in batch:
            for declared, operations in _json_patches(given):
                if fits(subject, declared):
                    result = operate_in_place(result, operations, copier)
                if not isinstance(result, dict) or (is_versioned and not same(result.get("version"), version)):
                    raise KubeError("A patch cannot change the config version, or replace the whole file by a value.")
        return dict(plain(result))

    document = in_batches(document, f"{prefix}patches", merges, merged, findings)
    return in_batches(document, f"{prefix}json_patches", json_patches, operated, findings)


def strings_under(keys: Sequence[str], merges: Sequence[Any], json_patches: Sequence[Any]) -> list[str]:
    """Return every text that a patch gives to one of these keys, in any table and for any config version."""
    values: list[Any] = []
    unreported = Findings()
    for given in merges:
        with unreported.about():
            values += _merge_patches(given)
    for given in json_patches:
        with unreported.about():
            for step in (step for _, steps in _json_patches(given) for step in steps if isinstance(step, dict)):
                values.append(nested(step.get("value"), *str(step.get("path")).split("/")))
    found = [value for patch in values for path, value in leaves(patch) if set(path[-2:]) & set(keys)]
    items = [item for value in found for item in (value if isinstance(value, list) else [value])]
    return [item for item in items if isinstance(item, str)]


def _merge_patches(given: Any) -> list[Config]:
    if isinstance(given, str):
        # -e and surveys give mappings and lists as JSON or YAML. No TOML begins like that.
        start = re.sub(r"(?m)^[ \t]*#.*", "", clean_text(given)).lstrip()
        is_data = re.match(r"""(\[\s*)?\{|-\s+[^\s=]|---\s*\n|(\w+|"[^"]*"|'[^']*'):\s""", start)
        given = yaml_text.load(given) if is_data else toml_text.load(given)
    patches = [toml_text.load(item) if isinstance(item, str) else item for item in structures.patches(given)]
    if not all(isinstance(patch, dict) for patch in patches):
        raise KubeError("A patch is TOML text or a mapping.")
    return patches


def _json_patches(given: Any) -> Iterator[tuple[Any, Any]]:
    """Yield operations with the config version that they are for, if they name one."""
    entries = _entries(given)
    if not any(isinstance(entry, dict) and "patch" in entry for entry in entries):
        yield None, entries
        return
    for entry in entries:
        if not isinstance(entry, dict) or "patch" not in entry:
            yield None, [entry]
        elif set(entry) <= {"version", "patch"}:
            yield entry.get("version"), _entries(entry["patch"])
        else:
            raise KubeError("Operations for one config version are a mapping with only version and patch.")


def _entries(given: Any) -> list[Any]:
    documents = yaml_text.load_all(given) if isinstance(given, str) else [given]
    return [entry for document in documents for entry in (document if isinstance(document, list) else [document])]
