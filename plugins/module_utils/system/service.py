"""Restart by digest: a service restarts when it does not run on its present inputs."""

from __future__ import annotations

import contextlib
import os
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from ..errors import KubeError
from ..poller import Deadline, NotYet, WaitTimeout, poll
from . import systemd
from .changes import Changes, File
from .files import read_text
from .state import State, digest

# A service that has only just started, after a reboot say, gets this long to answer before it is restarted.
_GRACE = 10
_CRASH_LIMIT = 2


@dataclass(frozen=True)
class Service:
    """A service as it should run.

    `check` raises NotYet while the service does not answer, and KubeError if it answers with other settings.
    `inputs` is whatever else than `files` it reads at start. It counts as started once it has stayed healthy
    for `settle` seconds.
    """

    name: str
    files: Sequence[File]
    check: Callable[[systemd.Unit], None]
    timeout: float
    binary: str | None = None
    inputs: object = None
    # The file that `inputs` stands for, if a run writes it.
    inputs_file: str | None = None
    settle: float = 0
    before_start: Callable[[], None] | None = None
    # For a file whose layout and comments do not matter, by path, what stands for its content in the digest.
    meanings: Mapping[str, str] = field(default_factory=dict)

    @property
    def digest(self) -> str:
        return digest([{file.path: self.meanings.get(file.path, file.content) for file in self.files}, self.inputs])

    @property
    def entry(self) -> str:
        return f"service/{self.name}"


def converge(service: Service, state: State, changes: Changes, reason: str | None = None) -> None:
    """Write the service's files, restart it if need be, and verify it. `reason` is the caller's own for a restart."""
    unit = systemd.show(service.name)
    rewritten = _write(service, state, changes)
    is_consequence = rewritten or (not reason and any(map(changes.has_changed, (service.binary, service.inputs_file))))
    reason = "its files changed" if rewritten else reason or _restart_reason(service, unit, state, changes)
    if not unit.enabled:
        changes.do(f"enable {service.name}", lambda: systemd.enable(service.name, reload=not reason))
    if reason:
        changes.do(
            f"{'restart' if unit.active else 'start'} {service.name}: {reason}",
            lambda: _restart(service, state),
            restarts=[service.name],
            is_consequence=is_consequence,
        )


def stage(service: Service, state: State, changes: Changes) -> None:
    """Prepare a service that something else will start; whenever that is, it will read these inputs."""
    unit = systemd.show(service.name)
    rewritten = _write(service, state, changes)
    if rewritten or not unit.enabled or state.get(service.entry) != service.digest:

        def load() -> None:
            systemd.enable(service.name)
            state.set(service.entry, service.digest)

        changes.do(f"load and enable {service.name}", load)


def _write(service: Service, state: State, changes: Changes) -> bool:
    """Return whether a content changed; a mode alone is no reason to restart."""
    rewritten = any(read_text(file.path) != file.content for file in service.files)
    if rewritten and not changes.check_mode:
        # Restoring a hand-edited file brings the recorded digest back, so a crash here must not look converged.
        state.set(service.entry, None)
    for file in service.files:
        changes.put(file)
    return rewritten


def _restart_reason(service: Service, unit: systemd.Unit, state: State, changes: Changes) -> str | None:
    if not unit.active:
        return "it is not running"
    if service.binary and (changes.has_changed(service.binary) or not _runs(unit.pid, service.binary)):
        return "its binary changed"
    if state.get(service.entry) != service.digest:
        return "its settings changed since it was last verified"
    try:
        poll(lambda: service.check(unit), service.name, Deadline(_GRACE))
    except WaitTimeout as error:
        return f"it is not healthy ({error.last})"
    except KubeError:
        return "it runs with other settings"
    return None


def _runs(pid: int, binary: str) -> bool:
    with contextlib.suppress(OSError):
        return os.path.samefile(f"/proc/{pid}/exe", binary)
    return False


def _restart(service: Service, state: State) -> None:
    state.set(service.entry, None)
    systemd.systemctl("daemon-reload")
    systemd.systemctl("stop", service.name)
    if service.before_start:
        service.before_start()
    systemd.systemctl("start", "--no-block", service.name)
    verify(service.name, service.check, service.timeout, service.settle)
    state.set(service.entry, service.digest)


def verify(name: str, check: Callable[[systemd.Unit], None], timeout: float, settle: float = 0) -> None:
    """Wait until one process of the service has been healthy for `settle` seconds; a crash loop ends the wait."""
    crashes_before = systemd.show(name).crashes
    healthy_since: dict[int, float] = {}

    def healthy() -> None:
        unit = systemd.show(name)
        if unit.crashes - crashes_before >= _CRASH_LIMIT:
            raise KubeError(f"{name} exits soon after each start. {systemd.explain(name)}")
        if not unit.active:
            raise NotYet(unit.state)
        check(unit)
        now = time.monotonic()
        if now - healthy_since.setdefault(unit.pid, now) < settle:
            raise NotYet("it answers, but has only just started")

    try:
        poll(healthy, f"{name} to be healthy", Deadline(timeout), interval=0.1)
    except WaitTimeout as error:
        raise KubeError(f"{error}\n{systemd.explain(name)}") from None
