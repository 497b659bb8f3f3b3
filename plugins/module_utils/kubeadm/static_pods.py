"""Watches the control plane's own pods on this host."""

from __future__ import annotations

import contextlib
import glob
import os
import re
from collections.abc import Iterable, Sequence

from ..clients import cri
from ..clients.http import require_healthy
from ..errors import KubeError
from ..kubelet import health
from ..model.observed import Place
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import systemd
from ..system.commands import last_error
from ..system.files import read_text
from ..system.network import host_port
from . import manifests

COMPONENTS = manifests.COMPONENTS

PORTS = {"kube-controller-manager": 10257, "kube-scheduler": 10259}
# A kubelet reads its manifests every 20 s at the latest, so by now it has acted on a new one.
NOTICE = 45
# The kernel keeps this much of a program's name.
_NAME_LENGTH = 15
_POD_LOGS = "/var/log/pods"
# The runtime puts a time, a stream and a tag before each line, and splits a long one into parts tagged P.
_LOG_LINE = re.compile(r"(?m)^\S+ \w+ (?:P (.*)\n|F )")
_POD_FAILURE = re.compile(r"(?i)sandbox|mount|volume|pull|creat\w* ?container|RunContainer|level=error")


def _sandboxes(part: str, node: str) -> list[cri.Sandbox]:
    return [box for box in cri.sandboxes() if box.pod == f"kube-system/{part}-{node}"]


def running(part: str, node: str) -> set[str]:
    return {box.uid for box in _sandboxes(part, node) if box.ready}


def remove(parts: Iterable[str], node: str) -> None:
    for part in parts:
        for box in _sandboxes(part, node):
            cri.remove_sandbox(box)


def processes() -> list[list[str]]:
    """Return the command lines of the control plane's programs."""
    names, found = {f"{part[:_NAME_LENGTH]}\n" for part in COMPONENTS}, []
    for pid in map(int, filter(str.isdigit, os.listdir("/proc"))):
        with contextlib.suppress(KubeError):
            if read_text(f"/proc/{pid}/comm") in names:
                found.append(systemd.command_line(pid))
    return found


def started(part: str, node: str) -> float:
    """Return when its running container was made, or 0."""
    return max((each.created for each in cri.containers(running(part, node), part) if each.is_running), default=0)


def end(part: str, node: str) -> set[bytes]:
    """Have the kubelet start a component anew, and return the containers that it had.

    They are removed, since the kubelet pauses ever longer before it replaces one that has exited.
    """
    # Nothing else would start it again.
    health.require_alive()
    found = cri.containers(running(part, node), part)
    for each in sorted(found, key=lambda each: each.is_running):
        cri.remove_container(each.id)
    return {each.id for each in found}


def await_restart(part: str, place: Place, timeout: float, ended: set[bytes]) -> None:
    def started_again() -> None:
        if not {each.id for each in cri.containers(running(part, place["name"]), part)} - ended:
            raise NotYet("the kubelet has not started it")

    poll(started_again, f"{part} to restart", Deadline(timeout))
    await_healthy(part, place, timeout, not_pods=set(), is_changed=True)


def health_url(part: str, place: Place) -> str:
    """A patch may have moved the endpoint, so the manifest says where it is."""
    manifest = read_text(manifests.path(part)) or ""
    if part == "etcd":
        return f"{(manifests.flag(manifest, 'listen-metrics-urls') or 'http://127.0.0.1:2381').split(',')[0]}/health"
    bound = manifests.flag(manifest, "bind-address")
    address = None if bound in ("0.0.0.0", "::") else bound
    if part == "kube-apiserver":
        return f"https://{host_port(address or place['address'], place['port'])}/readyz"
    port = manifests.flag(manifest, "secure-port") or ""
    return f"https://{host_port(address or '127.0.0.1', int(port) if port.isdigit() else PORTS[part])}/healthz"


def is_healthy(part: str, place: Place) -> bool:
    try:
        require_healthy(health_url(part, place))
    except NotYet:
        return False
    return True


def await_healthy(part: str, place: Place, timeout: float, not_pods: set[str], is_changed: bool = False) -> None:
    """Wait for the pod that replaces `not_pods` to be healthy. One that keeps ending cuts the wait short."""
    # The kubelet goes on counting for a manifest that it has run before, so only counts seen here tell.
    restarts: set[int] = set()
    notice = Deadline(NOTICE)

    def healthy() -> None:
        pods = running(part, place["name"])
        is_old = bool(pods & not_pods)
        if not pods or (is_old and notice.remaining):
            raise NotYet("the kubelet has not started the new pod")
        if is_old:
            # The new text means the same pod, as when only a comment goes.
            health.require_alive()
        else:
            restarts.add(cri.restarts(pods))
        try:
            require_healthy(health_url(part, place))
        except NotYet:
            if (not_pods and len(restarts - {0}) >= 2) or (is_changed and len(restarts) >= 3):
                raise KubeError(f"{part} exits soon after each start: {why_down(part, place['name'])}") from None
            raise

    try:
        poll(healthy, f"{part} to be healthy", Deadline(timeout), interval=0.5)
    except WaitTimeout as error:
        raise KubeError(f"{part} is not healthy: {why_down(part, place['name'])}\n{error}") from None


def why_down(part: str, node: str) -> str:
    """Quote the component's own log. One that never started has none, and the runtime or the kubelet knows why."""
    try:
        written, running_now = os.path.getmtime(manifests.path(part)), running(part, node)
    except (OSError, KubeError) as error:
        return f"{error}\n{systemd.explain('containerd')}"
    if own := _last_words(_logs(part, node, running_now, written)):
        return own
    for unit in ("kubelet", "containerd"):
        lines = [line for line in systemd.journal(unit, since=written).splitlines() if f"{part}-{node}" in line]
        # The kubelet also fails, all the while, to tell the API server about the pod.
        if found := last_error("\n".join(filter(_POD_FAILURE.search, lines))):
            return f"{unit} says: {found}"
    return f"it has no log. {systemd.explain('kubelet')}"


def past_crash(part: str, node: str, not_pods: set[str], since: float) -> str:
    """Quote the log of a pod that had to be started again, and that may be gone by now."""
    logs = [path for path in _logs(part, node, {"*"}, since) if not any(uid in path for uid in not_pods)]
    return _last_words([path for path in logs if os.path.basename(path) != "0.log"])


def last_said(part: str, node: str, words: str) -> bool:
    """Whether the present manifest's container has said this, and has not become healthy since."""
    logs = _logs(part, node, {"*"}, os.path.getmtime(manifests.path(part)))
    return not is_healthy(part, {}) and any(words in (read_text(path) or "") for path in logs[:2])


def _logs(part: str, node: str, pods: set[str], since: float) -> list[str]:
    """Return the newest first."""
    times = {}
    for uid in pods:
        for path in glob.glob(f"{_POD_LOGS}/kube-system_{part}-{node}_{uid}/{part}/*.log"):
            with contextlib.suppress(FileNotFoundError):
                times[path] = os.path.getmtime(path)
    return sorted((path for path in times if times[path] >= since), key=times.__getitem__, reverse=True)


def _last_words(logs: Sequence[str]) -> str:
    """A container that has just been started again has not failed yet, so the one before it is read too."""
    texts = [_LOG_LINE.sub(r"\1", read_text(path) or "").strip() for path in logs[:2]]
    endings = [text.rpartition("\n")[2] for text in texts]
    return next(filter(None, [*map(last_error, [*endings, *texts]), *endings]), "")
