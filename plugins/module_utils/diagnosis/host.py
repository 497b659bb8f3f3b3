"""What `diagnose` takes from a host. Nothing but what these lists name leaves it."""

from __future__ import annotations

import contextlib
import functools
import glob
import json
import os
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

from .. import paths, text
from ..clients import cri
from ..errors import KubeError
from ..kubeadm import etcd, manifests
from ..system import environment, systemd
from ..system.changes import Changes
from . import logs
from .logs import Excerpt
from .masking import Masker
from .sifting import Sifter

_UNITS = ("kubelet.service", "containerd.service", "baremetal-kube-*")
# The journal as a whole also has sudo's commands, the arguments of Ansible's modules, and other software's lines.
_JOURNALS = {
    "kubelet": ["--unit=kubelet.service"],
    "containerd": ["--unit=containerd.service"],
    "baremetal-kube": ["--unit=baremetal-kube-*"],
    "kernel": ["_TRANSPORT=kernel"],
}
# Each container's pod in kube-system. Only a static pod has an id without dashes.
_CONTAINERS = {
    **{name: f"{name}-*_{'[0-9a-f]' * 32}" for name in manifests.COMPONENTS},
    "kube-proxy": "kube-proxy-?????_*",
    "coredns": "coredns-*",
    "cilium-agent": "cilium-?????_*",
    "cilium-operator": "cilium-operator-*",
}
_FILES_OF_A_CONTAINER = 4
_STATES = "Id,ActiveState,SubState,Result,UnitFileState,NRestarts,ExecMainStatus,StateChangeTimestamp,DropInPaths"
_COMMANDS = {
    "network/addresses": ["ip", "-statistics", "address"],
    "network/routes-ipv4": ["ip", "-4", "route", "show", "table", "all"],
    "network/routes-ipv6": ["ip", "-6", "route", "show", "table", "all"],
    "network/rules-ipv4": ["ip", "-4", "rule"],
    "network/rules-ipv6": ["ip", "-6", "rule"],
    "network/neighbours": ["ip", "neighbour"],
    "network/listeners": ["ss", "--listening", "--tcp", "--udp", "--numeric", "--processes"],
    "network/nftables": ["nft", "list", "ruleset"],
    "network/iptables": ["iptables-save"],
    "network/ip6tables": ["ip6tables-save"],
    "network/resolver": ["grep", "-E", "^(nameserver|search|options)", "/etc/resolv.conf"],
    "system/kernel": ["uname", "-a"],
    "system/release": ["cat", "/etc/os-release"],
    "system/load": ["head", "-n", "60", "/proc/uptime", "/proc/loadavg", "/proc/meminfo", "/proc/swaps"],
    "system/disks": ["df", "--local", "-h", "--output", "--exclude-type=overlay", "--exclude-type=tmpfs"],
    "system/units": ["systemctl", "show", f"--property={_STATES}", "--", *_UNITS],
}
_CONFIGURATION = (
    *(paths.KUBELET_CONFIG, f"{paths.KUBELET_DROP_IN_DIR}/*.conf", paths.KUBEADM_CONFIG),
    *map(manifests.path, manifests.COMPONENTS),
    *(paths.CONTAINERD_CONFIG, f"{paths.REGISTRY_DIR}/*/hosts.toml", f"{paths.CNI_CONF_DIR}/*.conf*"),
)
# A kubelet that does not start has no flags to ask for.
_ENVIRONMENTS = (f"{paths.KUBELET_DIR}/*.env", "/etc/default/kubelet", "/etc/sysconfig/kubelet")
# These are read only to mask what they hold, on the host itself.
_CREDENTIALS = (
    *(f"{paths.KUBERNETES_DIR}/**/*", f"{paths.KUBELET_DIR}/pki/*", f"{paths.KUBELET_DIR}/config.json"),
    *(f"{paths.STATE_DIR}/encryption-keys/*", f"{paths.CONFIG_DIR}/*.env", f"{paths.CONFIG_DIR}/*.json"),
)
_NO_CREDENTIALS = (f"{paths.KUBERNETES_DIR}/tmp/", paths.AUDIT_POLICY, paths.ADMISSION_CONFIG)


@dataclass(frozen=True)
class Asked:
    hours: int
    # In bytes, of all that is collected.
    limit: int


@dataclass
class Collected:
    """All by the name in the archive. `documents` are as on the host, for the controller to parse and sift."""

    texts: dict[str, str] = field(default_factory=dict)
    documents: dict[str, str] = field(default_factory=dict)
    missing: dict[str, str] = field(default_factory=dict)
    cut: list[str] = field(default_factory=list)

    @contextlib.contextmanager
    def attempting(self, name: str) -> Iterator[None]:
        try:
            yield
        except (KubeError, OSError, ValueError) as error:
            self.missing[name] = str(error)

    def add(self, excerpts: dict[str, Excerpt], limit: int) -> None:
        """Each gets an equal share of the limit, and what the small ones leave goes to the others."""
        for number, name in enumerate(sorted(excerpts, key=lambda name: excerpts[name].size)):
            kept = excerpts[name].within(limit // (len(excerpts) - number))
            limit -= kept.size
            if kept.error:
                self.missing[name] = kept.error
            if kept.lines or not kept.error:
                self.texts[name] = "".join(f"{line}\n" for line in kept.lines)
            if kept.is_cut:
                self.cut.append(name)


def collect(asked: Asked, changes: Changes) -> Collected:
    found, excerpts, left = Collected(), {}, asked.limit
    for name, read in _documents():
        with found.attempting(name):
            if left - (size := len((document := read()).encode())) < asked.limit // 2:
                raise KubeError(f"It has {size} bytes, which is more than this host's share of the archive leaves.")
            found.documents[name], left = document, left - size
    for name, take in _excerpts(time.time() - 3600 * asked.hours, found):
        with found.attempting(name):
            excerpts[name] = take(left // 2)
    found.add(excerpts, left)
    masker = Masker(_own_secrets())
    found.texts = {name: masker.known(content) for name, content in found.texts.items()}
    return found


def _files(patterns: tuple[str, ...]) -> list[str]:
    return sorted(path for each in patterns for path in glob.glob(each, recursive=True) if os.path.isfile(path))


def _text(path: str) -> str:
    return text.decode(text.content(path))


def _documents() -> Iterator[tuple[str, Callable[[], str]]]:
    yield "running/kubelet-flags", lambda: json.dumps(_flags_of("kubelet"))
    yield "running/containerd", lambda: json.dumps(cri.live_config())
    yield from ((f"files{path}", functools.partial(_text, path)) for path in _files(_CONFIGURATION))
    yield from ((f"files{path}", functools.partial(_environment, path)) for path in _files(_ENVIRONMENTS))


def _environment(path: str) -> str:
    found = environment.as_meant(_text(path))
    flags = {name: environment.split(value) for name, value in found.items() if value.lstrip().startswith("-")}
    return json.dumps({**flags, "env": [{"name": name, "value": found[name]} for name in found if name not in flags]})


def _flags_of(unit: str) -> list[str]:
    if not (words := systemd.command_line(systemd.show(unit).pid)):
        raise KubeError(f"{unit} is not running.")
    return words


def _excerpts(since: float, found: Collected) -> Iterator[tuple[str, Callable[[int], Excerpt]]]:
    yield from ((f"{name}.txt", functools.partial(logs.command, argv)) for name, argv in _COMMANDS.items())
    yield "running/pods.txt", _pods
    if etcd.is_stacked():
        yield "running/etcd.txt", _etcd
    for name, selection in _JOURNALS.items():
        yield f"journal/{name}.log", functools.partial(logs.journal, selection, since)
    for name, pod in _CONTAINERS.items():
        for number, path in enumerate(_written_since(f"/var/log/pods/kube-system_{pod}/{name}/*.log*", since)):
            directory, _, file = path.split("/")[-3:]
            member = f"pods/{directory.removeprefix('kube-system_')}/{file}"
            if number < _FILES_OF_A_CONTAINER and not file.endswith(".gz"):
                yield member, functools.partial(logs.container, path, since)
            else:
                found.missing[member] = "It is one of the container's older logs."


def _written_since(pattern: str, since: float) -> list[str]:
    """The newest first. The kubelet may remove one at any time."""
    times = {}
    for path in glob.glob(pattern):
        with contextlib.suppress(FileNotFoundError):
            times[path] = os.stat(path).st_mtime
    return sorted((path for path in times if times[path] >= since), key=lambda path: -times[path])


def _pods(limit: int) -> Excerpt:
    return Excerpt(sorted(f"{box.pod} {'ready' if box.ready else 'stopped'}" for box in cri.sandboxes()))


def _etcd(limit: int) -> Excerpt:
    client = etcd.local()
    return Excerpt([repr(client.status()), *map(repr, client.members()), f"alarms: {client.alarms()}"])


def _own_secrets() -> set[str]:
    sifter, shown = Sifter(), set(_files(_CONFIGURATION))
    for path in _files(_CREDENTIALS):
        if path not in shown and not path.startswith(_NO_CREDENTIALS):
            with contextlib.suppress(OSError, KubeError):
                sifter.sift(_text(path))
    return sifter.secrets
