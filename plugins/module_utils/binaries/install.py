"""Installs the node's binaries. Every download is verified before the first file is replaced."""

from __future__ import annotations

import contextlib
import os
import re
import shutil
import tarfile
import tempfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import IO, Any
from urllib.parse import urlsplit

from ..errors import KubeError
from ..findings import Findings
from ..model.change import Key
from ..poller import NotYet
from ..system.changes import Changes
from ..system.commands import attempt
from ..system.files import make_directory, replacing
from ..system.state import State
from .chunks import ChunkedFile, receive
from .download import Downloader, sha256_of

_LOOK = 5
_REBUILT = " That is upstream's. For a mirror of rebuilt binaries, give kube_checksums or kube_checksums_from: site."


@dataclass(frozen=True)
class Artifact:
    """One download: a program, or an archive that holds the programs in `paths` under their base names.

    The last of `paths` prints the version when run with `version_arguments`. It is replaced last, so if it
    shows the wanted version, the others are in place too.
    """

    name: str
    version: str
    url: str
    checksum_url: str
    paths: list[str]
    version_arguments: list[str]
    archive: bool = False
    sha256: str | None = None
    authorization: str | None = None
    # It judges a download, and unlike `sha256` not what is installed: a new catalogue is to change no node.
    catalogued: str | None = None

    @property
    def entry(self) -> str:
        return f"artifact/{self.name}"

    @property
    def file_name(self) -> str:
        return self.url.rpartition("/")[2]

    def downloader(self, timeout: float, proxy: Mapping[str, str]) -> Downloader:
        return Downloader(timeout, proxy, self.authorization)


def install(
    artifacts: Sequence[Artifact],
    state: State,
    changes: Changes,
    timeout: float,
    proxy: Mapping[str, str],
    looks: bool = True,
) -> None:
    """`looks` tells whether check mode asks the sites for what it would download."""
    needed = _install(artifacts, state, changes, lambda artifact, target: download(artifact, target, timeout, proxy))
    if changes.check_mode and looks:
        findings = Findings()
        for artifact in needed:
            findings.check("", _look_for, artifact, proxy, changes)
        if findings.problems:
            raise KubeError(" ".join(findings.problems))


def _look_for(artifact: Artifact, proxy: Mapping[str, str], changes: Changes) -> None:
    """A site that does not answer may do so in the run, which first installs the host's CA certificates."""
    is_pinned = artifact.sha256 or artifact.catalogued
    for url in (artifact.url,) if is_pinned else (artifact.url, artifact.checksum_url):
        try:
            artifact.downloader(_LOOK, proxy).require(url)
        except NotYet as error:
            changes.warn(f"It cannot be told whether {urlsplit(url).netloc} has the downloads: {error}")
            return


def install_copied(
    artifacts: Sequence[Artifact], state: State, changes: Changes, copied: Mapping[str, ChunkedFile]
) -> list[str]:
    """Install from a bundle's files. If needed ones are not here yet, change nothing and return their names."""
    lacking = [item.name for item in artifacts if item.name not in copied and not _present(item, state, Changes(True))]
    if lacking and not changes.check_mode:
        return lacking
    _install(artifacts, state, changes, lambda artifact, target: receive(copied[artifact.name], target))
    return []


def _install(
    artifacts: Sequence[Artifact], state: State, changes: Changes, fetch: Callable[[Artifact, IO[bytes]], str]
) -> list[Artifact]:
    """Return those that were not there."""
    needed = [artifact for artifact in artifacts if not _present(artifact, state, changes)]
    if changes.check_mode or not needed:
        for artifact in needed:
            _note(artifact, state, changes)
        return needed
    make_directory(state.directory)
    with contextlib.ExitStack() as stack, ThreadPoolExecutor(len(needed)) as pool:
        sources = [stack.enter_context(tempfile.TemporaryFile(dir=state.directory, buffering=0)) for _ in needed]
        sums = list(pool.map(fetch, needed, sources))
        placed = [pool.submit(_place, *each) for each in zip(needed, sources, sums)]
        for artifact, done in zip(needed, placed):
            if not done.exception():
                _note(artifact, state, changes)
                state.set(artifact.entry, done.result())
    for done in placed:
        done.result()
    return needed


def _note(artifact: Artifact, state: State, changes: Changes) -> None:
    before = (state.get(artifact.entry) or {}).get("version")
    keys = [Key(artifact.name, before, artifact.version)] if before not in (None, artifact.version) else []
    changes.do(f"install {artifact.name} {artifact.version}", None, *artifact.paths, keys=keys)


def download(artifact: Artifact, target: IO[bytes], timeout: float, proxy: Mapping[str, str]) -> str:
    """Fetch an artifact into `target`, verified, and return its checksum."""
    downloader = artifact.downloader(timeout, proxy)
    pinned = artifact.sha256 or artifact.catalogued
    sha256 = pinned or downloader.published_checksum(artifact.checksum_url, artifact.file_name)
    downloader.save_verified(artifact.url, sha256, target, _REBUILT if pinned and not artifact.sha256 else "")
    return sha256


def _present(artifact: Artifact, state: State, changes: Changes) -> bool:
    if not all(os.path.isfile(path) and os.access(path, os.X_OK) for path in artifact.paths):
        return False
    record = state.get(artifact.entry)
    if record and record["version"] == artifact.version:
        pinned_elsewhere = artifact.sha256 not in (None, record["sha256"])
        return not pinned_elsewhere and all(_intact(path, record["files"].get(path)) for path in artifact.paths)
    if artifact.sha256 or not _reports_version(artifact):
        return False
    changes.do(
        f"keep the installed {artifact.name} {artifact.version}",
        lambda: state.set(artifact.entry, _record(artifact, None)),
    )
    return True


def _reports_version(artifact: Artifact) -> bool:
    done = attempt([artifact.paths[-1], *artifact.version_arguments], timeout=10)
    first = re.search(r"\d+\.\d+\.\d+", done.stdout + done.stderr)
    return bool(first and first[0] == artifact.version)


def _stamp(path: str) -> list[int]:
    """Changes with every write, and unlike the modification time cannot be set back."""
    status = os.stat(path)
    return [status.st_ino, status.st_size, status.st_ctime_ns]


def _sha256(path: str) -> str:
    with open(path, "rb") as stream:
        return sha256_of(stream)


def _intact(path: str, known: Mapping[str, Any] | None) -> bool:
    return known is not None and (known["stamp"] == _stamp(path) or known["sha256"] == _sha256(path))


def _record(artifact: Artifact, sha256: str | None) -> dict[str, object]:
    """`sha256` is the download's, and so the program's own unless it came in an archive."""
    known = None if artifact.archive else sha256
    files = {path: {"sha256": known or _sha256(path), "stamp": _stamp(path)} for path in artifact.paths}
    return {"version": artifact.version, "sha256": sha256, "files": files}


def _place(artifact: Artifact, source: IO[bytes], sha256: str) -> dict[str, object]:
    """Return its record."""
    # The stack renames in reverse, and only once every file is written.
    with contextlib.ExitStack() as stack:
        targets = {
            os.path.basename(path): stack.enter_context(replacing(path, 0o755)) for path in reversed(artifact.paths)
        }
        if artifact.archive:
            _unpack(artifact, source, dict(targets))
        else:
            shutil.copyfileobj(source, targets[os.path.basename(artifact.paths[0])], 1 << 20)
        for target in targets.values():
            target.flush()
    return _record(artifact, sha256)


def _unpack(artifact: Artifact, source: IO[bytes], targets: dict[str, IO[bytes]]) -> None:
    """Copy contents only: the archive's paths, owners and modes never reach the host."""
    try:
        with tarfile.open(fileobj=source, mode="r:gz") as archive:
            for member in archive:
                name = os.path.basename(member.name)
                if member.isfile() and name in targets and (content := archive.extractfile(member)):
                    shutil.copyfileobj(content, targets.pop(name), 1 << 20)
    except (tarfile.TarError, EOFError, zlib.error) as error:
        raise KubeError(f"{artifact.url} is not a readable archive: {error}.") from error
    if targets:
        raise KubeError(f"{artifact.url} lacks {', '.join(sorted(targets))}.")
