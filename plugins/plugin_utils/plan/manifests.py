"""Compares a control plane's live manifests with what they should be.

A run records the digest of each manifest that it has verified. One with no record, on a node that an earlier
release or plain kubeadm made, is compared with what kubeadm would write.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ...module_utils.errors import KubeError, some_of
from ...module_utils.kubeadm import applied, manifests, patch_files
from ...module_utils.model.observed import Record
from ...module_utils.system.state import digest
from ..documents import yaml_text
from ..documents.values import lookup
from ..render.components import SECTIONS, mappings
from ..render.kubeadm import arguments_of
from ..render.kubeadm_documents import KubeadmDocuments
from . import patch_directory, upgrading
from .resolve import Resolved

Fields = dict[tuple[str, ...], Any]

# What kubeadm writes differently from one time to the next: by the command, its time-out, or the host's CA stores.
_INCIDENTAL = re.compile(
    r"--initial-cluster(-state)?|.*\.startupProbe\.failureThreshold"
    r"|.*\.volume(Mount)?s\.(etc-pki[\w-]*|[\w-]*ca-certificates)\..*"
)
_NAMED = 8


@dataclass(frozen=True)
class Difference:
    """`dropped` has the fields that writing the manifest anew would lose, and `all` those that would change."""

    dropped: Sequence[tuple[str, ...]]
    all: Sequence[tuple[str, ...]]


def live(node: Resolved) -> Mapping[str, str]:
    return dict(node.host["static_pods"]["manifests"])


def _record(node: Resolved) -> Record:
    return node.enrolment["record"] or {}


def _digests(node: Resolved) -> dict[str, str]:
    return {part: digest(text) for part, text in live(node).items()}


def _flatten(value: Any, path: tuple[str, ...]) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _flatten(item, (*path, str(key)))
    elif isinstance(value, list) and path[-1:] in (("command",), ("args",)):
        for name, _, text in (str(word).partition("=") for word in value):
            yield (name if name.startswith("-") else ".".join(path), text or name), True
    elif isinstance(value, list) and all(isinstance(item, dict) and "name" in item for item in value):
        yield from _flatten({item["name"]: item for item in value}, path)
    elif value is not None:
        yield path, value


def _title(field: tuple[str, ...]) -> str:
    """A flag's value may be a secret."""
    return field[0] if field[0].startswith("-") or "." in field[0] else ".".join(field)


def _fields(text: str) -> Fields:
    try:
        found = dict(_flatten(yaml_text.load(text), ()))
    except KubeError:
        return {("its text",): text}
    return {field: value for field, value in found.items() if field and not _INCIDENTAL.fullmatch(_title(field))}


def _stays(field: tuple[str, ...], present: Any, written: Fields) -> bool:
    """A later release of the same image, such as a later kubeadm's etcd, loses nothing."""
    if field[-1] != "image" or field not in written:
        return bool(written.get(field) == present)
    (name, _, tag), (new_name, _, new_tag) = (str(image).rpartition(":") for image in (present, written[field]))
    old, new = ([int(number) for number in re.findall(r"\d+", text)] for text in (tag, new_tag))
    return name == new_name and old <= new


def _difference(present: str, plain: str, patched: str) -> Difference:
    found, without, wanted = map(_fields, (present, plain, patched))
    changed = [field for field, value in found.items() if not _stays(field, value, wanted)]
    dropped = [field for field in changed if not _stays(field, found[field], without)]
    return Difference(dropped, [*changed, *(field for field in wanted if field not in found)])


def unverified(node: Resolved, directory: str | None) -> dict[str, Difference]:
    """Compare the manifests that have no record. One whose change was interrupted is known to be unfinished."""
    rendered = node.host["static_pods"].get("rendered") or {"": {}}
    plain, patched = rendered[""], rendered.get(directory or "", rendered[""])
    return {
        part: _difference(live(node)[part], plain[part], patched[part])
        for part in plain
        if _record(node).get("parts", {}).get(part) != applied.PENDING
    }


def titles(fields: Sequence[tuple[str, ...]]) -> str:
    found = list(dict.fromkeys(map(_title, fields)))
    return some_of(found, _NAMED)


def awaits_record(node: Resolved) -> bool:
    """Whether a manifest has no record, and may be as it should."""
    rendered = node.host["static_pods"].get("rendered", ())
    if not (rendered and _record(node)) or upgrading.is_due(node):
        return False
    return any(not found.all for directory in rendered for found in unverified(node, directory).values())


def verified(node: Resolved, documents: KubeadmDocuments, changing: Sequence[str]) -> dict[str, dict[str, str]]:
    """The record's entries for those of the manifests with none that are as they should be."""
    compared = unverified(node, documents.patch_directory)
    parts = [part for part, found in compared.items() if not found.all and part not in changing]
    files, patches = _digests(node), patch_files.digests(patch_directory.files(node, documents))
    return {"manifests": {part: files[part] for part in parts}, "patches": {part: patches[part] for part in parts}}


def edited(node: Resolved) -> list[str]:
    present = _digests(node)
    return [part for part, recorded in _record(node).get("manifests", {}).items() if present.get(part) != recorded]


def outdated(node: Resolved, documents: KubeadmDocuments) -> list[str]:
    """The parts to write anew although their settings are the same. Edits of unknown age are left alone."""
    patches = patch_files.digests(patch_directory.files(node, documents))
    compared = unverified(node, documents.patch_directory)
    lacking = [part for part, found in compared.items() if found.all and not found.dropped]
    return [*applied.outdated(_record(node), _digests(node), patches), *lacking]


def _is_in_inventory(field: tuple[str, ...], section: Mapping[str, Any]) -> bool:
    names = {item.get("name") for key in ("extraVolumes", "extraEnvs") for item in mappings(section.get(key))}
    if field[0].startswith("-"):
        return field[0].lstrip("-") in arguments_of(section.get("extraArgs"))
    return any(key in ("volumes", "volumeMounts", "env") and name in names for key, name in zip(field, field[1:]))


def problems(node: Resolved, documents: KubeadmDocuments, rewritten: Sequence[str]) -> Iterator[str]:
    """`rewritten` names the components whose manifests this run writes anew."""
    facts, adopts = node.host["static_pods"], node.spec.settings.adopt and not _record(node)
    for path, part in facts.get("copies", {}).items():
        if part in rewritten:
            yield f"{path} also defines the pod {part}, and the kubelet may run it instead. Move it elsewhere."
    # A control plane that is down has nothing to lose by a repair.
    unknown = [part for part in live(node) if part not in _record(node).get("manifests", {})]
    if "render_error" in facts and node.known.version and (adopts or set(unknown) & set(rewritten)):
        yield f"It cannot be told whether this control plane's manifests were edited. {facts['render_error']}"
    for part, found in unverified(node, documents.patch_directory).items():
        section = lookup(documents.cluster, *SECTIONS[part]) or {}
        lost = found.all if adopts else [field for field in found.dropped if not _is_in_inventory(field, section)]
        if lost and (adopts or part in rewritten):
            yield (
                f"{'kube_adopt: ' if adopts else ''}{manifests.path(part)} differs from what kubeadm writes in "
                f"{titles(lost)}, which an upgrade or a changed setting would undo. Give that as a patch for "
                f"{part} in kube_static_pod_patches, or take it out of the manifest."
            )
