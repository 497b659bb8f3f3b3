"""A bundle's table of contents. docs/air-gap.md describes the format."""

from __future__ import annotations

import dataclasses
import json
import re
from dataclasses import dataclass, field
from typing import Any

from ...module_utils.errors import KubeError

NAME = "manifest.json"
KIND = "baremetal.kube.bundle"
FORMAT = 1

_PATH = re.compile(r"(programs|images)/\w+/\w[\w.+-]*")
_SHA256 = re.compile(r"[0-9a-f]{64}")


@dataclass(frozen=True)
class Entry:
    """A file of the bundle."""

    name: str
    architecture: str
    path: str
    size: int
    sha256: str


@dataclass(frozen=True)
class Program(Entry):
    version: str
    # The name of the download, which tells containerd's two builds apart.
    file: str


@dataclass(frozen=True)
class Image(Entry):
    # The digest of its configuration, by which CRI knows it.
    id: str


@dataclass(frozen=True)
class ImageList:
    """What kubeadm lists for a ClusterConfiguration with these fields."""

    configuration: dict[str, str]
    images: list[str]


@dataclass(frozen=True)
class Manifest:
    programs: list[Program] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)
    kubeadm: list[ImageList] = field(default_factory=list)
    # The extra images that every host gets, whatever its own variable says.
    extra_images: list[str] = field(default_factory=list)
    packages: dict[str, list[str]] = field(default_factory=dict)

    @property
    def entries(self) -> list[Entry]:
        return [*self.programs, *self.images]

    def text(self) -> str:
        return json.dumps({"kind": KIND, "format": FORMAT, **dataclasses.asdict(self)}, indent=2) + "\n"


def parse(text: str | bytes) -> Manifest:
    try:
        document = json.loads(text)
        if not isinstance(document, dict) or document.get("kind") != KIND:
            raise KubeError(f"{NAME} is not the manifest of a bundle.")
        if document["format"] > FORMAT:
            raise KubeError(
                f"{NAME} has format {document['format']}, and this release reads up to {FORMAT}. "
                "Upgrade the collection, or build the bundle with this release."
            )
        manifest = Manifest(
            programs=[_record(Program, item) for item in document["programs"]],
            images=[_record(Image, item) for item in document["images"]],
            kubeadm=[_record(ImageList, item) for item in document["kubeadm"]],
            extra_images=list(map(str, document["extra_images"])),
            packages=dict(document["packages"]),
        )
    except KeyError as error:
        raise KubeError(f"{NAME} is damaged: it lacks the key {error}.") from None
    except (ValueError, TypeError, RecursionError) as error:
        raise KubeError(f"{NAME} is damaged: {error}.") from None
    for entry in manifest.entries:
        if not (_PATH.fullmatch(entry.path) and _SHA256.fullmatch(entry.sha256)):
            raise KubeError(f"{NAME} is damaged: {entry.path!r} is not a path in a bundle, or has no checksum.")
    return manifest


def _record(kind: Any, item: Any) -> Any:
    """Keys that a later release adds within this format are passed over."""
    for wanted in dataclasses.fields(kind):
        if type(item[wanted.name]).__name__ != str(wanted.type).partition("[")[0]:
            raise TypeError(f"{wanted.name} is {item[wanted.name]!r}")
    return kind(**{wanted.name: item[wanted.name] for wanted in dataclasses.fields(kind)})
