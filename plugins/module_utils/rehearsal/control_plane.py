"""Runs the target version's control plane beside the live one, on a copy of its data and with only loopback."""

from __future__ import annotations

import dataclasses
import re
import select
import socket
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from .. import paths
from ..backup import rehearsal, room, selection
from ..clients import kubeconfig
from ..clients.client import ApiError, Client
from ..errors import KubeError
from ..findings import Findings
from ..kubeadm import applied, command, containers, etcd, manifests, snapshot
from ..kubeadm.command import Document
from ..kubeadm.containers import Container, Mount
from ..kubeadm.patch_files import Patches
from ..kubeadm.static_pods import PORTS
from ..poller import NotYet
from ..system.files import replacing, write_text

API, PROXY = "kube-apiserver", "kube-proxy"
_REMEDY = (
    "kubeadm upgrades a control plane with the settings that the cluster has now. Correct the inventory, run "
    "bootstrap with the present kube_version, and upgrade after that."
)


@dataclass(frozen=True)
class Settings:
    """kubeadm upgrades with the cluster's stored settings. Those of the inventory are applied afterwards."""

    patches: Patches
    # The inventory's documents, and the components for which they differ from the stored ones.
    documents: Sequence[Document] = field(repr=False)
    changed: list[str]
    # kube-proxy's image and configurations, if the cluster has it.
    proxy_image: str
    stored_proxy: str | None
    new_proxy: str | None


@dataclass(frozen=True)
class Cast:
    """The containers of the target version, by component."""

    stored: dict[str, Container]
    new: dict[str, Container]

    @property
    def images(self) -> list[str]:
        return sorted({container.image for each in (self.stored, self.new) for container in each.values()})


def cast(settings: Settings, version: str, kubeadm: str, scratch: str, timeout: int) -> Cast:
    """Have the target's own kubeadm write the manifests, as it will in the upgrade."""
    live, patches = manifests.live(), settings.patches
    cluster = re.sub(r"(?m)^kubernetesVersion: .*", f"kubernetesVersion: v{version}", applied.in_cluster(timeout))
    address, port = (manifests.flag(live[API], name) for name in ("advertise-address", "secure-port"))
    more = {"patches": {"directory": patches.directory}} if patches.directory else {}
    own = command.init_configuration(cluster, address or "", int(port or 6443), "rehearsal", **more)

    def of(
        documents: Sequence[Document | str], parts: Sequence[str], proxy: str | None, name: str
    ) -> dict[str, Container]:
        texts = manifests.render(documents, parts, patches.files, kubeadm)
        with ThreadPoolExecutor() as pool:
            found = dict(zip(texts, pool.map(containers.of_manifest, texts.values())))
        if proxy:
            write_text(f"{scratch}/{name}.yaml", proxy, 0o644)
            flags = ["--config=/config.yaml", "--write-config-to=/dev/null"]
            found[PROXY] = Container(
                settings.proxy_image, [PROXY, *flags], [Mount(f"{scratch}/{name}.yaml", "/config.yaml")]
            )
        return found

    return Cast(
        of([own, cluster], list(live), settings.stored_proxy, "stored"),
        of(settings.documents, settings.changed, settings.new_proxy, "new"),
    )


def perform(cast: Cast, version: str, scratch: str, timeout: int, findings: Findings) -> int | None:
    """Note what does not work. Return the number of objects that were read, if any were."""
    root, stored, counts, present = f"{scratch}/{rehearsal.ROOT}", cast.stored, None, Findings()
    for path in selection.choose([])[0]:
        with open(path, "rb") as source, replacing(root + path, 0o600) as target:
            target.write(source.read())
    if "etcd" in stored:
        _save_snapshot(scratch)
    alone = {
        part: container if part == PROXY else rehearsal.on_copies(container, root)
        for part, container in stored.items()
        if not (part in ("etcd", API) and "etcd" in stored)
    }
    with containers.isolated(stored.values()), ThreadPoolExecutor() as pool:
        starts = {part: pool.submit(_starts, part, container, timeout) for part, container in alone.items()}
        parses = {
            part: pool.submit(_parses, _name(part, is_new=True), each, timeout) for part, each in cast.new.items()
        }
        if "etcd" in stored:
            with present.about(f"The API server {version} cannot read the cluster with its present settings"):
                counts = rehearsal.read_objects(stored["etcd"], stored[API], scratch, timeout)
    for part in sorted(starts):
        present.check(f"{part} {version} does not start with the cluster's present settings", starts[part].result)
    for problem in present.problems:
        findings.problem(problem)
        findings.warn(_REMEDY)
    for part in sorted(parses):
        findings.check(f"{part} {version} does not take the inventory's new settings", parses[part].result)
    for kind in unserved(Client.from_kubeconfig(paths.ADMIN_KUBECONFIG), counts) if counts else ():
        findings.problem(
            f"The cluster has objects of {kind}, which the API server {version} would not serve. Delete them, or "
            "enable a version of their API that both releases have with kube_runtime_config."
        )
    return sum(counts.values()) if counts else None


def _name(part: str, is_new: bool = False) -> str:
    return f"rehearsal {part}{' with new settings' if is_new else ''}"


def container_names() -> list[str]:
    return [_name(part, is_new) for part in (API, PROXY, *PORTS) for is_new in (False, True)]


def _starts(part: str, container: Container, timeout: int) -> None:
    if part == PROXY:
        _parses(_name(part), container, timeout)
    elif part == API:
        _asks_for_etcd(_name(part), container, timeout)
    else:
        _serves(_name(part), container, timeout, PORTS[part])


def _save_snapshot(scratch: str) -> None:
    size = etcd.local().status().size
    room.require(scratch, room.to_restore(size), size)
    with open(f"{scratch}/{rehearsal.SNAPSHOT}", "wb") as target:
        target.writelines(snapshot.begin()[1])


def _parses(name: str, container: Container, timeout: int) -> None:
    """Before it prints its version, a component reads its flags and feature gates. It needs none of their files."""
    if not container.flag("write-config-to"):
        container = dataclasses.replace(container.with_flags("--version"), mounts=[])
    with containers.started(name, container) as running:
        if running.finish(timeout):
            raise KubeError(running.last_words())


def _serves(name: str, container: Container, timeout: int, port: int) -> None:
    """It serves once it has taken its flags and files, and needs no API server for that."""
    client = Client(kubeconfig.Kubeconfig(f"https://127.0.0.1:{port}", insecure=True), name)

    def answers() -> None:
        try:
            client.text("/healthz", timeout=2)
        except ApiError:
            return

    flags = ("--bind-address=127.0.0.1", f"--secure-port={port}", "--authentication-skip-lookup")
    with containers.started(name, container.with_flags(*flags)) as running:
        running.until(answers, timeout)


def _asks_for_etcd(name: str, container: Container, timeout: int) -> None:
    """An API server connects to etcd once it has validated its flags."""
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def has_called() -> None:
            if not select.select([listener], [], [], 0)[0]:
                raise NotYet("it has not asked for etcd")

        own = f"--etcd-servers=https://127.0.0.1:{listener.getsockname()[1]}"
        words = [word for word in container.command if not word.startswith("--etcd-servers")]
        with containers.started(name, dataclasses.replace(container, command=[*words, own])) as running:
            running.until(has_called, timeout)


def unserved(live: Client, read: Iterable[str]) -> Iterator[str]:
    """Yield the kinds of which the live cluster has objects, and that the rehearsal did not come across."""
    served = set(map(_kind, read))
    for path in rehearsal.stored_collections(live, custom=False):
        if _kind(path) not in served and live.get(path, {"limit": 1})["items"]:
            yield _kind(path)


def _kind(collection: str) -> str:
    """`/apis/apps/v1/deployments` is deployments.apps, in any version."""
    _, _, *group, _, resource = collection.split("/")
    return ".".join([resource, *group])
