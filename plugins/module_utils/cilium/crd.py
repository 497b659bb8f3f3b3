"""Finds out whether a cluster has the CiliumNode CRD, and which fields it knows."""

from __future__ import annotations

from ..clients.client import ApiError, Client, Json
from ..poller import NotYet

GROUP = "/apis/cilium.io/v2"
_DEFINITION = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions/ciliumnodes.cilium.io"


def spec_schema(client: Client) -> Json | None:
    """Return the schema of a CiliumNode's spec: None without the CRD, and {} if it cannot be learned."""
    try:
        definition = client.find(_DEFINITION)
    except ApiError as error:
        if error.status != 403:
            raise
        return _published(client)
    if definition is None:
        return None
    for version in definition["spec"]["versions"]:
        if version["name"] == "v2" and version["served"]:
            conditions = definition.get("status", {}).get("conditions") or []
            if not any(entry["type"] == "Established" and entry["status"] == "True" for entry in conditions):
                raise NotYet("The CRD ciliumnodes.cilium.io exists, but is not established.")
            return _spec(version.get("schema", {}).get("openAPIV3Schema", {}))
    return None


def _published(client: Client) -> Json | None:
    """Ask discovery and OpenAPI, which by default every authenticated user may read."""
    resources = (client.find(GROUP) or {}).get("resources") or []
    if all(resource["name"] != "ciliumnodes" for resource in resources):
        return None
    try:
        document = client.get(f"/openapi/v3{GROUP}")
    except ApiError as error:
        if error.status not in (403, 404):
            raise
        return {}
    return _spec(document.get("components", {}).get("schemas", {}).get("io.cilium.v2.CiliumNode", {}))


def _spec(schema: Json) -> Json:
    return dict(schema.get("properties", {}).get("spec", {}))


def prune(value: Json, live: Json, schema: Json, path: str = "spec") -> list[str]:
    """Remove the fields that the schema lacks, and name them. A field that is live is evidently known."""
    known = schema.get("properties")
    if not known or schema.get("x-kubernetes-preserve-unknown-fields"):
        return []
    dropped = []
    for key, item in list(value.items()):
        if key not in known and key not in live:
            del value[key]
            dropped.append(f"{path}.{key}")
        elif item and isinstance(item, dict):
            dropped += prune(item, live.get(key) or {}, known.get(key, {}), f"{path}.{key}")
            if not item and key not in live:
                del value[key]
    return dropped
