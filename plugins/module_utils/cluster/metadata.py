"""Works out the patch that gives a Node its labels and taints.

An annotation lists the ones that this collection set, so that it removes those and no others.
"""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .. import names
from ..clients.client import Json
from ..errors import KubeError
from ..model.change import Key

ANNOTATION = "kube.baremetal/managed"
FORMAT = 1


@dataclass(frozen=True)
class Plan:
    """A merge patch, empty if the Node is right; what it changes; and what the credential may not do."""

    patch: Json
    # The value of each label and taint that a run manages, such as "label rack" or "taint gpu:NoSchedule".
    present: dict[str, str]
    wanted: dict[str, str]
    undone: list[str]

    @property
    def keys(self) -> list[Key]:
        found = (
            Key(name, self.present.get(name), self.wanted.get(name)) for name in sorted(self.present | self.wanted)
        )
        return [key for key in found if key.before != key.after]


def _identity(taint: Mapping[str, str]) -> str:
    return f"{taint['key']}:{taint['effect']}"


def _managed(node: Json) -> tuple[list[str], list[str]]:
    text = node["metadata"].get("annotations", {}).get(ANNOTATION)
    try:
        record: Json = json.loads(text) if text else {"format": FORMAT, "labels": [], "taints": []}
        if record["format"] == FORMAT:
            return record["labels"], record["taints"]
    except (ValueError, KeyError, TypeError):
        pass
    raise KubeError(f"The annotation {ANNOTATION} is damaged or from a newer release: {text}")


def _values(labels: Mapping[str, str | None], taints: Sequence[Json]) -> dict[str, str]:
    found = {f"label {key}": value for key, value in labels.items() if value is not None}
    return found | {f"taint {_identity(taint)}": taint.get("value", "") for taint in taints}


def plan(node: Json, labels: Mapping[str, str], taints: Sequence[Json], as_kubelet: bool) -> Plan:
    """With `as_kubelet`, leave out what a node may not do to itself: taints and reserved labels."""
    old_keys, old_identities = _managed(node)
    live_labels, live_taints = node["metadata"].get("labels", {}), node.get("spec", {}).get("taints", [])

    label_patch = {key: labels.get(key) for key in {*old_keys, *labels} if live_labels.get(key) != labels.get(key)}
    ours = {*old_identities, *map(_identity, taints)}
    own_taints = [taint for taint in live_taints if _identity(taint) in ours]
    taints_differ = _values({}, own_taints) != _values({}, taints)
    keys, identities, undone = set(labels), set(map(_identity, taints)), []
    if as_kubelet:
        for key in sorted(key for key in label_patch if not names.kubelet_may_set(key)):
            undone.append(f"{'removing' if label_patch.pop(key) is None else 'setting'} the label {key}")
            keys.add(key)
        if taints_differ:
            undone.append("changing the taints")
            identities, taints_differ = ours, False

    metadata: Json = {"labels": label_patch} if label_patch else {}
    if (sorted(keys), sorted(identities)) != (old_keys, old_identities):
        record = {"format": FORMAT, "labels": sorted(keys), "taints": sorted(identities)}
        metadata["annotations"] = {ANNOTATION: json.dumps(record)}
    patch: Json = {"metadata": metadata} if metadata else {}
    if taints_differ:
        # The list is replaced whole, so the write must fail if another client changed it meanwhile.
        patch["metadata"] = {**metadata, "resourceVersion": node["metadata"].get("resourceVersion")}
        patch["spec"] = {"taints": [taint for taint in live_taints if taint not in own_taints] + list(taints)}

    shown = {key: live_labels.get(key) for key in {*old_keys, *labels}}
    before = _values(shown, own_taints)
    after = _values({**shown, **label_patch}, taints if taints_differ else own_taints)
    return Plan(patch, before, after, undone)


def excerpt(node: Json) -> Json:
    """As much of a Node as `plan` and `reversal` read."""
    own = {key: text for key, text in node["metadata"].get("annotations", {}).items() if key == ANNOTATION}
    metadata = {"labels": node["metadata"].get("labels", {}), "annotations": own}
    return {"metadata": metadata, "spec": {"taints": node.get("spec", {}).get("taints", [])}}


def reversal(node: Json, earlier: Json) -> Plan:
    """Put back what a run has set since `earlier`. What others have set meanwhile stays."""
    (keys, identities), (old_keys, old_identities) = _managed(node), _managed(earlier)
    labels = {key: earlier["metadata"]["labels"].get(key) for key in {*keys, *old_keys}}
    live, ours = excerpt(node), {*identities, *old_identities}
    own = [taint for taint in live["spec"]["taints"] if _identity(taint) in ours]
    old = [taint for taint in earlier["spec"]["taints"] if _identity(taint) in ours]
    before, after = _values({key: live["metadata"]["labels"].get(key) for key in labels}, own), _values(labels, old)
    if before == after and (keys, identities) == (old_keys, old_identities):
        return Plan({}, {}, {}, [])
    annotations = {ANNOTATION: earlier["metadata"]["annotations"].get(ANNOTATION)}
    metadata = {"labels": labels, "annotations": annotations, "resourceVersion": node["metadata"]["resourceVersion"]}
    patch: Json = {"metadata": metadata}
    if _values({}, own) != _values({}, old):
        patch["spec"] = {"taints": [taint for taint in live["spec"]["taints"] if taint not in own] + old}
    return Plan(patch, before, after, [])
