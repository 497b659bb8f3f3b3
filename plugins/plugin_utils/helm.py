"""Drives the real helm, on the controller. Values reach it on its standard input, and never on its command line."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from datetime import datetime, timezone
from pathlib import Path
from typing import Any

from ..module_utils.binaries.download import sha256_of
from ..module_utils.clients import kubeconfig
from ..module_utils.clients.client import Client
from ..module_utils.errors import KubeError, some_of
from ..module_utils.poller import Deadline, NotYet, poll
from ..module_utils.system import commands
from ..module_utils.system.changes import Changes
from ..module_utils.system.state import digest

# A revision's description tells what it was made from. Any other command of helm's gives it another.
_OURS = "baremetal.kube "
_MARGIN = 60


@dataclass(frozen=True)
class Release:
    name: str
    namespace: str
    # An absolute path, or what `helm pull` takes.
    chart: str
    repo: str | None
    version: str | None
    values: dict[str, Any] = field(repr=False)
    wait: bool

    @property
    def is_local(self) -> bool:
        return self.chart.startswith("/")

    @property
    def title(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def chart_name(self) -> str:
        return self.chart.rpartition("/")[2]

    def description(self) -> str:
        """It stays the same if the chart comes from another mirror."""
        source: object = [self.chart_name, self.version]
        if self.is_local:
            root = Path(self.chart)
            source = {str(path.relative_to(root)): _sha256(path) for path in (root, *root.rglob("*")) if path.is_file()}
        return _OURS + digest([source, self.values])[:16]


def _sha256(path: Path) -> str:
    with path.open("rb") as stream:
        return sha256_of(stream)


def require() -> None:
    if not commands.which("helm"):
        raise KubeError(
            "The controller has no helm in its PATH, which kube_helm_releases and kube_cilium_version need."
        )


def _run(arguments: Sequence[str], timeout: float, values: Mapping[str, Any] | None = None) -> str:
    given = [] if values is None else ["--values=-"]
    done = commands.attempt(["helm", *arguments, *given], timeout, json.dumps(values) if given else "")
    if done.returncode:
        raise KubeError(f"`helm {arguments[0]}` failed: {commands.tail(done.stderr)}")
    return done.stdout


def pull(release: Release, directory: str, timeout: float) -> None:
    repo = [f"--repo={release.repo}"] if release.repo else []
    _run(["pull", release.chart, f"--version={release.version}", f"--destination={directory}", *repo], timeout)


def rendered(release: Release, chart: str, kubernetes: str, timeout: float) -> str:
    """Return the text of its objects. No cluster is asked."""
    options = [f"--namespace={release.namespace}", f"--kube-version={kubernetes}", "--skip-tests"]
    return _run(["template", release.name, chart, *options], timeout, release.values)


@dataclass(frozen=True)
class Helm:
    # None for a cluster that is yet to be made.
    credential: kubeconfig.InContext | None
    # It yields the path of a release's chart.
    chart_of: Callable[[Release], AbstractContextManager[str]]
    kubernetes: str
    timeout: int

    def converge(self, release: Release, changes: Changes, node: str) -> None:
        history, description = self._history(release), release.description()
        if history and (history[-1]["status"], history[-1]["description"]) == ("deployed", description):
            return
        before = json.loads(self._on(release, "get", "values", release.name, "--output=json")) or {} if history else {}
        old, new = dict(_leaves(before)), dict(_leaves(release.values))
        lost = sorted(old.keys() - new.keys())
        if lost and not any(each["description"].startswith(_OURS) for each in history) and self._worked(history):
            raise KubeError(
                f"It was installed in another way, with values that it would lose: {some_of(lost)}. Give them too."
            )
        keys = sorted(key for key in {*old, *new} if old.get(key) != new.get(key)) if history else []
        text = f"{'upgrade' if history else 'install'} the release {release.title} {release.version or ''}".rstrip()
        with self.chart_of(release) as chart:
            if changes.check_mode:
                self._foresee(release, chart)
            changes.do(
                f"{text}, with other values for {some_of(keys)}" if keys else text,
                lambda: self._upgrade(release, chart, description),
                node=node,
                subject=f"apply the release {release.title}",
            )

    def _foresee(self, release: Release, chart: str) -> None:
        """A chart may insist on an API, or on an object, that only the live cluster has."""
        try:
            rendered(release, chart, self.kubernetes, self.timeout)
        except KubeError as error:
            if not self.credential:
                raise
            try:
                self._on(
                    release, "upgrade", "--install", release.name, chart, "--dry-run=server", values=release.values
                )
            except KubeError:
                raise error from None

    def _on(self, release: Release, *arguments: str, values: Mapping[str, Any] | None = None) -> str:
        assert self.credential
        where = [f"--kubeconfig={self.credential.path}", f"--kube-context={self.credential.context}"]
        return _run([*arguments, *where, f"--namespace={release.namespace}"], 2 * self.timeout + _MARGIN, values)

    def _history(self, release: Release) -> list[dict[str, Any]]:
        try:
            return (
                list(json.loads(self._on(release, "history", release.name, "--output=json"))) if self.credential else []
            )
        except KubeError as error:
            if "release: not found" not in str(error):
                raise
        return []

    def _worked(self, history: Sequence[Mapping[str, Any]]) -> int | None:
        return max((each["revision"] for each in history if each["status"] == "deployed"), default=None)

    def _upgrade(self, release: Release, chart: str, description: str) -> None:
        history = poll(
            lambda: self._settled(release),
            f"another helm to finish {release.title}",
            Deadline(self.timeout + _MARGIN),
            2,
        )
        wait = [f"--timeout={self.timeout}s", *(["--wait"] if release.wait else [])]
        options = ["--install", "--create-namespace", "--reset-values", f"--description={description}", *wait]
        try:
            self._on(release, "upgrade", release.name, chart, *options, values=release.values)
        except KubeError as error:
            if not (revision := self._worked(history)) or self._history(release)[-1] == history[-1]:
                raise
            try:
                self._on(release, "rollback", release.name, str(revision), *wait)
            except KubeError as second:
                raise KubeError(f"{error}\n{second}") from None
            raise KubeError(f"{error}\nThe release is back at its revision {revision}.") from None

    def _settled(self, release: Release) -> list[dict[str, Any]]:
        """A helm that was killed leaves its revision pending, and no other would ever go on."""
        history = self._history(release)
        if not history or not history[-1]["status"].startswith("pending"):
            return history
        began = datetime.fromisoformat(re.sub(r"\.\d+", "", history[-1]["updated"]).replace("Z", "+00:00"))
        if (datetime.now(timezone.utc) - began).total_seconds() > self.timeout:
            assert self.credential
            record = f"sh.helm.release.v1.{release.name}.v{history[-1]['revision']}"
            Client.from_kubeconfig(self.credential).delete(f"/api/v1/namespaces/{release.namespace}/secrets/{record}")
        raise NotYet(f"its revision {history[-1]['revision']} is {history[-1]['status']}")


def _leaves(values: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in values.items():
        if isinstance(value, dict):
            yield from _leaves(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
