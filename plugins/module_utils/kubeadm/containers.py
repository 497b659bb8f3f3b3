"""Runs a program of the control plane's images apart from the cluster: with no kubelet, and on a network of its own."""

from __future__ import annotations

import contextlib
import ctypes
import json
import os
import re
import resource
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from ipaddress import ip_address
from typing import Any, TypeVar

from .. import paths
from ..clients import cri, protobuf
from ..containerd import in_use
from ..errors import KubeError
from ..poller import Deadline, NotYet, WaitTimeout, poll
from ..system import commands
from ..system.files import read_text

T = TypeVar("T")
_CLONE_NEWNET = 0x40000000
_CTR = ("ctr", "--address", paths.CONTAINERD_SOCKET, "--namespace", "k8s.io")
# An API server has a connection to etcd for each kind of object, and ctr allows 1024 files.
_FILES = 65536


@dataclass(frozen=True)
class Mount:
    source: str
    target: str
    read_only: bool = True


@dataclass(frozen=True)
class Container:
    image: str
    command: list[str]
    mounts: list[Mount] = field(default_factory=list)
    environment: list[str] = field(default_factory=list)

    def flag(self, name: str) -> str | None:
        values = [word.partition("=")[2] for word in self.command if word.startswith(f"--{name}=")]
        return values[-1] if values else None

    def with_flags(self, *flags: str) -> Container:
        """Of two values for a flag, the last counts."""
        return replace(self, command=[*self.command, *flags])

    def on_host(self, path: str) -> str | None:
        """Return where a path of the container is, if a volume has it."""
        covering = [mount for mount in self.mounts if f"{path}/".startswith(f"{mount.target.rstrip('/')}/")]
        mount = max(covering, key=lambda mount: len(mount.target), default=None)
        return os.path.normpath(f"{mount.source}/{os.path.relpath(path, mount.target)}") if mount else None


def of_manifest(text: str) -> Container:
    """Return a static pod's first container. kubectl is all that reads YAML on every node."""
    as_json = ["patch", "--local", "--type=merge", "--patch={}", "--filename=-", "--output=json"]
    pod: dict[str, Any] = json.loads(commands.run(["kubectl", "--kubeconfig=/dev/null", *as_json], stdin=text))["spec"]
    first = pod["containers"][0]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod.get("volumes", ()) if "hostPath" in volume}
    return Container(
        image=first["image"],
        command=[*first.get("command", ()), *first.get("args", ())],
        mounts=[
            Mount(
                os.path.normpath(f"{sources[each['name']]}/{each.get('subPath', '')}"),
                each["mountPath"],
                each.get("readOnly", False),
            )
            for each in first.get("volumeMounts", ())
            if each["name"] in sources
        ],
        environment=[f"{each['name']}={each['value']}" for each in first.get("env", ()) if "value" in each],
    )


def pull(images: Sequence[str], timeout: float) -> None:
    """As the kubelet would, so that mirrors, passwords and a bundle's images count."""

    def one(image: str) -> None:
        if not _identifier(image):
            try:
                cri.call("PullImage", protobuf.message({1: {1: image}}), "ImageService", timeout)
            except KubeError as error:
                raise KubeError(f"Cannot pull {image}: {error}") from None

    with ThreadPoolExecutor(len(images)) as pool:
        list(pool.map(one, images))


def remove_images(images: Iterable[str], before: Mapping[str, str]) -> None:
    """Take these back to `before`, which has each image's id by its names. One may only have got another name."""
    identifiers = set(map(_identifier, images)) - {""}
    for identifier in identifiers - set(before.values()):
        cri.call("RemoveImage", protobuf.message({1: {1: identifier}}), "ImageService", 60)
    if names := [name for name, found in cri.images().items() if found in identifiers and name not in before]:
        commands.run([*_CTR, "images", "remove", *names])


def _identifier(image: str) -> str:
    reply = cri.call("ImageStatus", protobuf.message({1: {1: image}}), "ImageService")
    return protobuf.text(protobuf.fields(protobuf.blob(reply[1]))[1])


@contextlib.contextmanager
def isolated(containers: Iterable[Container] = ()) -> Iterator[None]:
    """Give this process, and so its containers, a network with nothing but loopback.

    That has the addresses which the containers listen on, so they need no other flags than the live ones.
    """
    with open("/proc/self/ns/net", "rb") as own:
        libc = ctypes.CDLL(None, use_errno=True)
        if libc.unshare(_CLONE_NEWNET):
            raise KubeError(f"Cannot make a network namespace: {os.strerror(ctypes.get_errno())}.")
        try:
            commands.run(["ip", "link", "set", "lo", "up"])
            for address in {address for container in containers for address in _addresses(container)}:
                commands.run(["ip", "address", "replace", address, "dev", "lo", *(["nodad"] if ":" in address else [])])
            yield
        finally:
            libc.setns(own.fileno(), _CLONE_NEWNET)


def _addresses(container: Container) -> Iterator[str]:
    flags = (word for word in container.command if re.match(r"--(listen-.*|bind-address|advertise-address)=", word))
    for text in re.findall(r"(?:=|//)(?:\[([^]]+)\]|([\d.]+|[\da-f:]+$))", "\n".join(flags), re.MULTILINE):
        with contextlib.suppress(ValueError):
            if not ((address := ip_address("".join(text))).is_loopback or address.is_unspecified):
                yield str(address)


@dataclass(frozen=True)
class Started:
    name: str
    process: subprocess.Popen[bytes]
    log: str

    def last_words(self) -> str:
        text = read_text(self.log) or ""
        return commands.last_error(text) or commands.tail(text, 3)

    def until(self, probe: Callable[[], T], timeout: float) -> T:
        """Call `probe` until it has no error, or the program ends."""

        def answered() -> T:
            if self.process.poll() is not None:
                raise KubeError(f"{self.name} ended: {self.last_words()}")
            try:
                return probe()
            except KubeError as error:
                raise NotYet(str(error)) from None

        try:
            return poll(answered, self.name, Deadline(timeout))
        except WaitTimeout as error:
            raise KubeError(f"{error} It says: {self.last_words()}") from None

    def finish(self, timeout: float, signal: str | None = None) -> int:
        if signal:
            commands.attempt([*_CTR, "tasks", "kill", f"--signal={signal}", _id_of(self.name)])
        try:
            return self.process.wait(timeout)
        except subprocess.TimeoutExpired:
            raise KubeError(f"{self.name} did not end within {timeout:g} s: {self.last_words()}") from None


@contextlib.contextmanager
def started(name: str, container: Container) -> Iterator[Started]:
    """Call this inside `isolated`."""
    remove(name)
    with tempfile.TemporaryDirectory(dir="/run", prefix="baremetal-kube-") as directory:
        log, variables, pid_file = (f"{directory}/{each}" for each in ("log", "environment", "pid"))
        with open(variables, "w", encoding="utf-8") as stream:
            stream.writelines(f"{line}\n" for line in container.environment)
        options = [f"--with-ns=network:/proc/{os.getpid()}/ns/net", f"--env-file={variables}", f"--pid-file={pid_file}"]
        if snapshotter := in_use.places_of_daemon().get("snapshotter"):
            options.append(f"--snapshotter={snapshotter}")
        options += map(_option, container.mounts)
        image = _identifier(container.image) or container.image
        process = commands.start([*_CTR, "run", *options, image, _id_of(name), *container.command], log)
        try:
            _set_limits(process, pid_file)
            yield Started(name, process, log)
        finally:
            remove(name)
            process.kill()
            process.wait()


def _id_of(name: str) -> str:
    return f"baremetal-kube-{name.replace(' ', '-')}"


def _option(mount: Mount) -> str:
    fields = (
        "type=bind",
        f"src={mount.source}",
        f"dst={mount.target}",
        f"options=rbind:{'ro' if mount.read_only else 'rw'}",
    )
    return "--mount=" + ",".join('"' + text.replace('"', '""') + '"' for text in fields)


def _set_limits(process: subprocess.Popen[bytes], pid_file: str) -> None:
    """When memory is short, the kernel is to end this before any part of the live control plane."""

    def pid() -> str:
        text = read_text(pid_file) or ""
        if not text and process.poll() is None:
            raise NotYet("ctr has not started it")
        return text

    if found := poll(pid, "containerd to start a container", Deadline(120), interval=0.05):
        with contextlib.suppress(OSError), open(f"/proc/{found}/oom_score_adj", "w", encoding="ascii") as score:
            score.write("1000")
            resource.prlimit(int(found), resource.RLIMIT_NOFILE, (_FILES, _FILES))


def remove(*names: str) -> None:
    """Also of a step that was killed."""
    for identifier in map(_id_of, names):
        commands.attempt([*_CTR, "tasks", "delete", "--force", identifier])
        commands.attempt([*_CTR, "containers", "delete", identifier])


def restore_snapshot(etcd: Container, snapshot: str, directory: str, flags: Sequence[str], timeout: float) -> None:
    """Make `directory`, which must not exist, the data of a cluster that has this one member."""
    name, peer = etcd.flag("name"), str(etcd.flag("initial-advertise-peer-urls")).split(",")
    arguments = ["snapshot", "restore", "/snapshot.db", f"--data-dir=/restored/{os.path.basename(directory)}", *flags]
    arguments += [f"--name={name}", f"--initial-advertise-peer-urls={','.join(peer)}"]
    arguments.append(f"--initial-cluster={','.join(f'{name}={url}' for url in peer)}")
    mounts = [Mount(snapshot, "/snapshot.db"), Mount(os.path.dirname(directory), "/restored", read_only=False)]
    # Some of Kubernetes' images of etcd 3.5 lack etcdutl. Their etcdctl has the same command.
    for tool in ("etcdutl", "etcdctl"):
        with started("restore", Container(etcd.image, [tool, *arguments], mounts)) as restoring:
            if not restoring.finish(timeout):
                return
            said = restoring.last_words()
        if "executable file not found" not in said:
            break
    raise KubeError(f"{tool} of {etcd.image} cannot restore the snapshot: {said}")
