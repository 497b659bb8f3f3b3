"""An image's name, in the form under which CRI looks it up."""

from __future__ import annotations

import re
from typing import NamedTuple

from ...module_utils.errors import KubeError

DIGEST = r"sha256:[0-9a-f]{64}"

_HOST = re.compile(r"(\[[0-9a-fA-F:]+\]|[A-Za-z0-9][A-Za-z0-9.-]*)(:[0-9]{1,5})?")
_PART = r"[a-z0-9]+(?:(?:\.|__?|-+)[a-z0-9]+)*"
_REST = re.compile(rf"({_PART}(?:/{_PART})*)(?::(\w[\w.-]{{0,127}}))?(?:@({DIGEST}))?", re.ASCII)


class Reference(NamedTuple):
    registry: str
    repository: str
    # A tag or a digest.
    target: str

    @property
    def by_digest(self) -> bool:
        return ":" in self.target

    def __str__(self) -> str:
        return f"{self.registry}/{self.repository}{'@' if self.by_digest else ':'}{self.target}"


def parse(name: str) -> Reference:
    """Fill in Docker Hub and `latest`. Beside a digest, a tag means nothing."""
    registry, slash, rest = name.partition("/")
    if not slash or not (registry == "localhost" or re.search(r"[.:A-Z]", registry)):
        registry, rest = "docker.io", name
    match = _REST.fullmatch(rest)
    if not match or not _HOST.fullmatch(registry):
        raise KubeError(f"{name!r} is not an image's name, such as registry.example/team/app:1.2 or app@sha256:DIGEST.")
    registry = "docker.io" if registry == "index.docker.io" else registry
    library = "library/" if registry == "docker.io" and "/" not in match[1] else ""
    return Reference(registry, library + match[1], match[3] or match[2] or "latest")


def normalised(name: str) -> str:
    return str(parse(name))
