"""Has the target version's programs at hand without installing them."""

from __future__ import annotations

import contextlib
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import IO

from .. import paths
from ..binaries.install import Artifact
from ..system.state import State


def is_installed(artifact: Artifact) -> bool:
    return (State().get(artifact.entry) or {}).get("version") == artifact.version and os.path.isfile(artifact.paths[0])


@contextlib.contextmanager
def at_hand(artifacts: Sequence[Artifact], fetch: Callable[[Artifact, IO[bytes]], object]) -> Iterator[dict[str, int]]:
    """Yield an open file for each program, by its name. A fetched one has no name on the disk, so nothing is left."""

    def opened(artifact: Artifact) -> int:
        if is_installed(artifact):
            return os.open(artifact.paths[0], os.O_RDONLY)
        # A hardened host runs nothing from /tmp, /var or /dev/shm.
        with tempfile.TemporaryFile(dir=paths.BIN_DIR, buffering=0) as target:
            fetch(artifact, target)
            os.fchmod(target.fileno(), 0o755)
            # Linux runs no file that is open for writing.
            return os.open(path_of(target.fileno()), os.O_RDONLY)

    with ThreadPoolExecutor() as pool:
        files = {artifact.name: pool.submit(opened, artifact) for artifact in artifacts}
    try:
        yield {name: file.result() for name, file in files.items()}
    finally:
        for file in files.values():
            if not file.exception():
                os.close(file.result())


def path_of(file: int) -> str:
    return f"/proc/{os.getpid()}/fd/{file}"
