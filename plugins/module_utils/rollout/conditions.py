"""Reads the objects that the cluster's gates ask about."""

from __future__ import annotations

from dataclasses import dataclass

from ..addons import objects
from ..clients.client import ApiError, Client, Json
from ..clients.kubeconfig import Credential
from ..cluster import describe
from ..errors import KubeError
from ..system.changes import Changes


@dataclass(frozen=True)
class Subject:
    """Without a name, it is the list of all objects of the kind."""

    api_version: str
    kind: str
    namespace: str | None
    name: str | None

    def __str__(self) -> str:
        if self.name:
            return f"{self.kind} {'/'.join(filter(None, [self.namespace, self.name]))}"
        return f"the list of {self.kind}{f' in {self.namespace}' if self.namespace else ''}"


@dataclass(frozen=True)
class Reading:
    kubeconfig: Credential
    subjects: list[Subject]


@dataclass(frozen=True)
class Seen:
    found: Json | None = None
    obstacle: str = "it does not exist"
    # Whether no wait would help.
    is_mistake: bool = False


def read(asked: Reading, changes: Changes) -> list[Seen]:
    api = objects.Api(Client.from_kubeconfig(asked.kubeconfig))
    return [_seen(api, subject) for subject in asked.subjects]


def _seen(api: objects.Api, subject: Subject) -> Seen:
    metadata = {"namespace": subject.namespace, "name": subject.name or ""}
    wanted = {"apiVersion": subject.api_version, "kind": subject.kind, "metadata": metadata}
    try:
        is_namespaced, path = api.resource(wanted)["namespaced"], api.path(wanted).rstrip("/")
        if subject.name and is_namespaced and not subject.namespace:
            return Seen(obstacle="it needs a namespace", is_mistake=True)
        if subject.name:
            return Seen(api.client.find(path))
        if not subject.namespace:
            path = path.replace("/namespaces/default/", "/")
        pages = describe.pages(api.client, path, {"limit": 500})
        return Seen({"items": [_slim(item) for page in pages for item in page["items"]]})
    except KubeError as error:
        is_denied = isinstance(error, ApiError) and error.status in (401, 403)
        return Seen(obstacle=str(error), is_mistake=is_denied or isinstance(error, objects.UnknownKind))


def _slim(item: Json) -> Json:
    item["metadata"].pop("managedFields", None)
    return item
