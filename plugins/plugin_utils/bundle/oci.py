"""Pulls one architecture of an image into an OCI archive, verifying every digest."""

from __future__ import annotations

import hashlib
import io
import json
import re
import tarfile
import tempfile
from collections.abc import Mapping
from typing import IO, Any

from ...module_utils.errors import KubeError
from ..settings.variables import Settings
from . import reference
from .reference import Reference
from .registry import IMAGE_TYPES, INDEX_TYPES, Repository, endpoints
from .writer import add_member

# The variants that run on every machine of an architecture.
_BASE_VARIANTS = {"amd64": (None, "", "v1"), "arm64": (None, "", "v8")}


def pull(
    name: str, architecture: str, settings: Settings, proxy: Mapping[str, str], target: IO[bytes], scratch: str
) -> str:
    """Write the archive from the first endpoint that has all of the image, and return the image's id."""
    image, failures = reference.parse(name), []
    for endpoint in endpoints(image.registry, settings.registries):
        target.seek(0)
        target.truncate()
        source = Repository(endpoint, image, settings.download_timeout, proxy)
        try:
            return _archive(source, image, architecture, target, scratch)
        except KubeError as error:
            failures.append(str(error))
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            failures.append(f"{endpoint.url} did not answer with an OCI or Docker v2 image ({error!r}).")
    raise KubeError("\n  ".join([f"Cannot pull {name} for {architecture}:", *failures]))


def _archive(source: Repository, image: Reference, architecture: str, target: IO[bytes], scratch: str) -> str:
    documents: dict[str, bytes] = {}

    def fetch(kind: str, wanted: str) -> tuple[str, Any]:
        content = source.document(kind, wanted)
        digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
        if ":" in wanted and digest != wanted:
            raise KubeError(f"What was served as {wanted} has the digest {digest}. It was discarded.")
        documents[digest] = content
        return digest, json.loads(content)

    root, manifest = fetch("manifests", image.target)
    if "manifests" in manifest:
        chosen, manifest = fetch("manifests", _digest(_for_architecture(manifest, architecture)))
        # An image that is asked for by its index's digest keeps the index, as it would after a pull.
        if not image.by_digest:
            del documents[root]
            root = chosen
    identifier, config = fetch("blobs", _digest(manifest["config"]))
    if (config["os"], config["architecture"]) != ("linux", architecture):
        raise KubeError(f"It is built for {config['os']}/{config['architecture']} only.")

    files = {"oci-layout": b'{"imageLayoutVersion": "1.0.0"}', "index.json": _index(image, root, documents[root])}
    files |= {_blob_path(digest): content for digest, content in documents.items()}
    with tarfile.open(fileobj=target, mode="w") as archive, tempfile.TemporaryFile(dir=scratch) as layer:
        for path, content in files.items():
            add_member(archive, path, len(content), io.BytesIO(content))
        for digest in dict.fromkeys(map(_digest, manifest["layers"])):
            source.blob(digest, layer)
            size = layer.seek(0, io.SEEK_END)
            layer.seek(0)
            add_member(archive, _blob_path(digest), size, layer)
    return identifier


def _for_architecture(index: Mapping[str, Any], architecture: str) -> Any:
    platforms = [item.get("platform") or {} for item in index["manifests"]]
    for item, platform in zip(index["manifests"], platforms):
        fits = (platform.get("os"), platform.get("architecture")) == ("linux", architecture)
        if fits and platform.get("variant") in _BASE_VARIANTS[architecture]:
            return item
    names = ["/".join(filter(None, map(platform.get, ("os", "architecture", "variant")))) for platform in platforms]
    raise KubeError(f"It is built for {', '.join(dict.fromkeys(filter(None, names))) or 'no platform'} only.")


def _digest(descriptor: Mapping[str, Any]) -> str:
    if not re.fullmatch(reference.DIGEST, descriptor["digest"]):
        raise KubeError(f"Its manifest refers to {descriptor['digest']!r}, which is not a SHA-256 digest.")
    return str(descriptor["digest"])


def _blob_path(digest: str) -> str:
    return f"blobs/{digest.replace(':', '/')}"


def _index(image: Reference, digest: str, content: bytes) -> bytes:
    root = json.loads(content)
    descriptor = {
        "mediaType": root.get("mediaType") or (INDEX_TYPES if "manifests" in root else IMAGE_TYPES)[0],
        "digest": digest,
        "size": len(content),
        "annotations": {"io.containerd.image.name": str(image)},
    }
    return json.dumps({"schemaVersion": 2, "mediaType": INDEX_TYPES[0], "manifests": [descriptor]}).encode()
