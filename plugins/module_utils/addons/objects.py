"""Any kind of object: what it is called, where the API has it, and what may be shown of it."""

from __future__ import annotations

import json
from urllib.parse import quote

from ..clients.client import Client, Json
from ..poller import NotYet
from ..redact import MASK

CRD = "CustomResourceDefinition"
_INCIDENTAL = ("creationTimestamp", "generation", "managedFields", "resourceVersion", "uid")
# It repeats the whole object, with its secrets.
_LAST_APPLIED = "kubectl.kubernetes.io/last-applied-configuration"


def group(found: Json) -> str:
    return str(found["apiVersion"]).rpartition("/")[0]


def identity(found: Json) -> tuple[str, ...]:
    return group(found), found["kind"], found["metadata"].get("namespace") or "default", found["metadata"]["name"]


def title(found: Json) -> str:
    return f"{found['kind']} {'/'.join(filter(None, map(found['metadata'].get, ('namespace', 'name'))))}"


def essence(found: Json) -> Json:
    """Without what the API server and the controllers keep changing."""
    metadata = {key: value for key, value in found["metadata"].items() if key not in _INCIDENTAL}
    return {**{key: value for key, value in found.items() if key != "status"}, "metadata": metadata}


def secrets(found: Json) -> list[str]:
    data = found.get("data") if found["kind"] == "Secret" else None
    return [value for value in data.values() if isinstance(value, str)] if isinstance(data, dict) else []


def shown(found: Json, before: Json | None = None) -> str:
    visible = essence(found)
    if isinstance(annotations := visible["metadata"].get("annotations"), dict):
        visible["metadata"]["annotations"] = {key: value for key, value in annotations.items() if key != _LAST_APPLIED}
    if found["kind"] == "Secret" and isinstance(found.get("data"), dict):
        old = (before or found).get("data") or {}
        visible["data"] = {
            key: MASK if old.get(key, new) == new else f"{MASK} (changed)" for key, new in found["data"].items()
        }
    return json.dumps(visible, indent=2, sort_keys=True) + "\n"


class UnknownKind(NotYet):
    """The API server does not serve it, or not yet."""


class Api:
    def __init__(self, client: Client) -> None:
        self.client = client
        self._kinds: dict[tuple[str, str], Json] = {}

    def resource(self, found: Json) -> Json:
        version = found["apiVersion"]
        if (version, found["kind"]) not in self._kinds:
            served = (self.client.find(_base(version)) or {}).get("resources", ())
            self._kinds |= {(version, each["kind"]): each for each in served if "/" not in each["name"]}
        if (version, found["kind"]) not in self._kinds:
            raise UnknownKind(f"The API server has no kind {found['kind']} in {version}.")
        return self._kinds[version, found["kind"]]

    def path(self, found: Json) -> str:
        resource, (_, _, namespace, name) = self.resource(found), identity(found)
        within = f"/namespaces/{quote(str(namespace), safe='')}" if resource["namespaced"] else ""
        return f"{_base(found['apiVersion'])}{within}/{resource['name']}/{quote(name, safe='')}"


def _base(version: str) -> str:
    return f"/api{'s' if '/' in version else ''}/{quote(version)}"
