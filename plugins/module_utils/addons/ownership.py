"""Knows which objects the runs have made, and deletes those that have left the inventory unless they may hold data.

A ConfigMap lists where to look. Only an annotation on the object itself proves that a run made it.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Sequence

from ..clients.client import Json
from ..errors import KubeError
from ..system.changes import Changes
from . import objects
from .objects import CRD, Api, identity, title

MANAGER = "baremetal.kube"
FORMAT = 1
_MADE = "kube.baremetal/made"
_RECORD = {
    "apiVersion": "v1",
    "kind": "ConfigMap",
    "metadata": {"namespace": "kube-system", "name": "baremetal-kube-manifests"},
}
_WITH_DATA = ("Namespace", "PersistentVolume", "PersistentVolumeClaim", CRD)


def is_made(live: Json) -> bool:
    return _MADE in (live["metadata"].get("annotations") or {})


def marked(wanted: Json, live: Json | None) -> Json:
    given = wanted["metadata"].get("annotations") or {}
    if not isinstance(given, dict):
        raise KubeError("Its annotations are not a mapping.")
    annotations = {key: value for key, value in given.items() if key != _MADE}
    if not live or is_made(live):
        annotations[_MADE] = "true"
    return (
        {**wanted, "metadata": {**wanted["metadata"], "annotations": annotations or None}}
        if annotations or given
        else wanted
    )


def load(api: Api) -> list[Json]:
    found = api.client.find(api.path(_RECORD))
    try:
        record: Json = json.loads(found["data"]["objects"]) if found else {"format": FORMAT, "objects": []}
        if record["format"] != FORMAT:
            raise KubeError(
                f"{title(_RECORD)} has format {record['format']}, from a newer release. Upgrade the collection."
            )
        return list(record["objects"])
    except (ValueError, KeyError, TypeError):
        # The objects of the inventory are recorded anew.
        return []


def _store(api: Api, entries: Sequence[Json]) -> None:
    data = {"objects": json.dumps({"format": FORMAT, "objects": entries})}
    api.client.apply(api.path(_RECORD), {**_RECORD, "data": data}, {"fieldManager": MANAGER, "force": "true"})


def extend(api: Api, record: Sequence[Json], made: Sequence[Json], check_mode: bool) -> bool:
    """Return whether the record had them all."""
    known = set(map(identity, record))
    new = [
        {
            "apiVersion": each["apiVersion"],
            "kind": each["kind"],
            "metadata": {key: each["metadata"][key] for key in ("namespace", "name") if each["metadata"].get(key)},
        }
        for each in made
        if identity(each) not in known
    ]
    if new and not check_mode:
        _store(api, [*record, *new])
    return not new


def prune(api: Api, wanted: Sequence[Json], live: Sequence[Json], node: str, changes: Changes) -> None:
    """An object may be wanted under another name: in another group, or without a namespace that meant nothing."""
    record, names, uids = load(api), set(map(identity, wanted)), {each["metadata"]["uid"] for each in live}
    gone = [entry for entry in record if identity(entry) not in names]
    for entry in reversed(gone):
        found = _find(api, entry)
        if not found or not is_made(found) or found["metadata"]["uid"] in uids:
            changes.do(f"forget {title(entry)}", None, node=node)
        elif reason := _why_kept(api, found):
            changes.do(f"forget {title(entry)}", None, node=node)
            changes.warn(f"{title(entry)} has left kube_manifests, and stays in the cluster because {reason}.")
        else:
            options = {"propagationPolicy": "Background", "preconditions": {"uid": found["metadata"]["uid"]}}
            text = f"delete {title(entry)}"
            changes.do(
                text, functools.partial(api.client.delete, api.path(found), body=options), node=node, subject=text
            )
            changes.show(title(entry), objects.shown(found), "")
    if gone and not changes.check_mode:
        _store(api, [entry for entry in record if identity(entry) in names])


def _find(api: Api, entry: Json) -> Json | None:
    """The version with which it was made may be served no more."""
    versions = [entry["apiVersion"]]
    if group := objects.group(entry):
        versions += [each["groupVersion"] for each in (api.client.find(f"/apis/{group}") or {}).get("versions", ())]
    for version in versions:
        try:
            return api.client.find(api.path({**entry, "apiVersion": version}))
        except objects.UnknownKind:
            continue
    return None


def _why_kept(api: Api, live: Json) -> str | None:
    kind, metadata, group = live["kind"], live["metadata"], objects.group(live)
    if kind in _WITH_DATA:
        return "it may hold data"
    if "meta.helm.sh/release-name" in metadata["annotations"]:
        return "a Helm release has it now"
    if (
        kind == "StatefulSet"
        and live["spec"].get("persistentVolumeClaimRetentionPolicy", {}).get("whenDeleted") == "Delete"
    ):
        return "its volume claims would go with it"
    others = (
        each.get("fieldsV1", {})
        for each in metadata.get("managedFields", ())
        if (each.get("manager"), each.get("operation")) != (MANAGER, "Apply")
    )
    if kind in ("ConfigMap", "Secret") and any(fields.keys() & {"f:data", "f:binaryData"} for fields in others):
        return "something else has written data to it"
    service = api.client.find(
        f"/apis/apiregistration.k8s.io/v1/apiservices/{live['apiVersion'].rpartition('/')[2]}.{group}"
    )
    # Only the API server's own groups have this value, and not those of a CRD or of another server.
    if (service or {}).get("metadata", {}).get("labels", {}).get(
        "kube-aggregator.kubernetes.io/automanaged"
    ) != "onstart":
        return "only its own controller knows what data would go with it"
    return None
