"""What the actions that install from a bundle share: ask the host what it lacks, and copy only that."""

from __future__ import annotations

import functools
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from typing import IO, Any

from ansible import constants

from ...module_utils.binaries.chunks import ChunkedFile
from ...module_utils.errors import KubeError
from ..action import PLAN, Action, Result
from ..documents.values import plain
from . import needs as selection
from .manifest import Entry, Image, Manifest, Program, parse
from .needs import Needs
from .reader import Reader

# Where a host has no SFTP, Ansible reads a file whole to send it. So none is larger than this.
PIECE = 64 << 20
_CHUNK = 1 << 20
_CHECKED = "_kube_bundle"


def pieces(source: IO[bytes], scratch: str, size: int = PIECE) -> Iterator[str]:
    """Yield the path of a file with the next part of a stream. Each lasts until the next is asked for."""
    while True:
        with tempfile.NamedTemporaryFile(dir=scratch) as piece:
            while chunk := source.read(min(_CHUNK, size - piece.tell())):
                piece.write(chunk)
            if not piece.tell():
                return
            piece.flush()
            yield piece.name


class BundleAction(Action):
    @functools.cached_property
    def needs(self) -> Needs:
        return Needs(**plain(self.registered(PLAN)["node"]["bundle"]))

    @functools.cached_property
    def manifest(self) -> Manifest:
        """As it was when the run verified the bundle."""
        return parse(plain(self.registered(_CHECKED)["manifests"][self.needs.path]))

    def bundled_programs(self) -> list[Program]:
        return selection.programs(self.manifest, self.needs, self.findings)

    def bundled_images(self) -> list[Image]:
        return selection.images(self.manifest, self.needs, plain(self.registered(_CHECKED)["clusters"]), self.findings)

    def deliver(self, name: str, entries: Sequence[Entry], /, **options: Any) -> Result:
        """Call a module. If it answers with `lacking`, copy those files and call it again."""
        result = self.module(name, chunks={}, **options)
        if result.get("lacking"):
            chunks = self._send([entry for entry in entries if entry.name in result["lacking"]])
            result = self.module(name, chunks=chunks, **options)
        if result.get("lacking"):
            raise KubeError(f"This host lost {', '.join(result['lacking'])} during the copy. Run again.")
        return result

    def _send(self, entries: Sequence[Entry]) -> Mapping[str, ChunkedFile]:
        """The files go to the SSH user's temporary directory, which is removed when the action ends."""
        shell, reader = self._connection._shell, Reader(self.needs.path)
        directory = shell.tmpdir or self._make_tmp_path()
        chunks: dict[str, ChunkedFile] = {}
        for entry in entries:
            sent: list[str] = []
            with reader.open(entry.path) as source:
                for piece in pieces(source, constants.DEFAULT_LOCAL_TMP):
                    target = shell.join_path(directory, f"{len(chunks)}.{len(sent)}")
                    self._transfer_file(piece, target)
                    sent.append(target)
            chunks[entry.name] = {"path": entry.path, "sha256": entry.sha256, "chunks": sent}
        return chunks
