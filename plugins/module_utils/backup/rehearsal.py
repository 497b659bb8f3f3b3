"""Proves a backup: its snapshot becomes a throwaway etcd, and an API server with its files reads every object there.

Both run with the flags of the backup's manifests, on a network that has only loopback. So they reach neither the live
etcd nor a webhook. The rehearsal of an upgrade does the same with the target version's manifests.
"""

from __future__ import annotations

import contextlib
import dataclasses
import os
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from .. import paths
from ..clients import kubeconfig
from ..clients.client import Client, Json
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import containers, etcd, manifests
from ..kubeadm.containers import Container, Mount
from ..system.changes import Changes
from ..system.files import make_directory, replacing
from ..system.network import host_port
from . import archive, cipher, room, store

# In the scratch directory, beside the copies of the host's files.
SNAPSHOT, ROOT = "etcd.db", "root"
_ETCD, _API = "rehearsal etcd", "rehearsal API server"
_DEFINITIONS = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
_METADATA = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1, application/json"
# An object may have a megabyte, and etcd sends a page whole.
_PAGE = 50


@dataclass(frozen=True)
class Rehearsal:
    path: str
    passphrase: str | None = field(repr=False)
    timeout: int


def prove(asked: Rehearsal, changes: Changes) -> int | None:
    """Return the number of objects that were read. It is None for a backup without a snapshot."""
    scratch = f"{os.path.dirname(asked.path)}/.rehearsal-{os.uname().nodename}"
    with store.alone(), emptied(scratch):
        size = etcd.local().status().size if etcd.is_stacked() else 0
        room.require(scratch, room.to_restore(size), size)
        with open(f"{scratch}/{SNAPSHOT}", "wb") as snapshot:
            contents = archive.read(asked.path, asked.passphrase, cipher.decrypted, snapshot)
        if not contents.size:
            return None
        try:
            return _rehearse(contents, scratch, asked.timeout)
        except KubeError as error:
            raise KubeError(f"{asked.path} failed its rehearsal, and may not restore. {error}") from None


@contextlib.contextmanager
def emptied(directory: str, *more: str) -> Iterator[None]:
    """Also end what a rehearsal that was killed has left running, with `more` containers of these names."""
    if os.path.exists(directory):
        containers.remove(_API, _ETCD, *more)
        shutil.rmtree(directory)
    make_directory(directory, 0o700)
    try:
        yield
    finally:
        shutil.rmtree(directory)


def _rehearse(contents: archive.Contents, scratch: str, timeout: int) -> int:
    for path in contents.files:
        with replacing(f"{scratch}/{ROOT}{path}", 0o600) as stream:
            stream.write(contents.content(path))
    database, server = (
        containers.of_manifest(contents.content(manifests.path(part)).decode()) for part in ("etcd", "kube-apiserver")
    )
    with containers.isolated([database, server]):
        return sum(read_objects(database, server, scratch, timeout).values())


def read_objects(database: Container, server: Container, scratch: str, timeout: int) -> dict[str, int]:
    """Return how many objects each collection of the snapshot has. Call this inside `isolated`."""
    root = f"{scratch}/{ROOT}"
    data = database.on_host(database.flag("data-dir") or paths.ETCD_DIR)
    if not data:
        raise KubeError("No volume of its etcd has the data directory.")
    make_directory(os.path.dirname(root + data))
    database = on_copies(database.with_flags("--unsafe-no-fsync"), root, without=data)
    server = on_copies(server.with_flags("--watch-cache=false"), root)
    address = host_port(server.flag("advertise-address") or "127.0.0.1", int(server.flag("secure-port") or 6443))
    admin = dataclasses.replace(
        kubeconfig.load(root + paths.ADMIN_KUBECONFIG), server=f"https://{address}", proxy_url=""
    )
    client, reader = Client(admin), Client(admin, "the rehearsal's API server", _METADATA)
    urls = str(database.flag("listen-client-urls")).split(",")
    url = next((url for url in urls if urlsplit(url).hostname in ("127.0.0.1", "::1")), urls[0])

    def collections() -> list[str]:
        # Until then, the APIServices are those of the version that wrote the snapshot.
        client.text("/healthz/autoregister-completion")
        return list(stored_collections(client))

    containers.restore_snapshot(database, f"{scratch}/{SNAPSHOT}", root + data, [], timeout)
    with containers.started(_ETCD, database) as member:
        member.until(lambda: etcd.client(url.replace("0.0.0.0", "127.0.0.1"), root).status(), timeout)
        with containers.started(_API, server) as api:
            return {
                path: sum(len(page["items"] or ()) for page in describe.pages(reader, path, {"limit": _PAGE}))
                for path in api.until(collections, timeout)
            }


def on_copies(container: Container, root: str, without: str = "") -> Container:
    """A volume comes from the copies. What they leave out, such as the trust stores, is the host's, and read-only."""

    def copied(mount: Mount) -> Mount:
        source = root + mount.source
        if not os.path.exists(source) and mount.source != without:
            if os.path.exists(mount.source) and (mount.read_only or _has_socket(mount.source)):
                return dataclasses.replace(mount, read_only=True)
            if os.path.isfile(mount.source):
                handle, source = tempfile.mkstemp(dir=root)
                os.close(handle)
            else:
                make_directory(source)
        return dataclasses.replace(mount, source=source)

    return dataclasses.replace(container, mounts=list(map(copied, container.mounts)))


def _has_socket(path: str) -> bool:
    """A KMS plugin is reached through one."""
    found = [entry.path for entry in os.scandir(path)] if os.path.isdir(path) else [path]
    return any(os.path.exists(each) and not (os.path.isfile(each) or os.path.isdir(each)) for each in found)


def stored_collections(client: Client, custom: bool = True) -> Iterator[str]:
    """Yield the path of each kind that etcd holds, and that can be read without a webhook."""
    custom_groups, seen = set(), set()
    for definition in (
        item for page in describe.pages(client, _DEFINITIONS, {"limit": _PAGE}) for item in page["items"]
    ):
        spec = definition["spec"]
        custom_groups.add(spec["group"])
        if custom and (version := _readable_version(definition)):
            yield f"/apis/{spec['group']}/{version}/{spec['names']['plural']}"
    for spec in (item["spec"] for item in client.get("/apis/apiregistration.k8s.io/v1/apiservices")["items"]):
        group = spec.get("group", "")
        if spec.get("service") or group in custom_groups:
            continue
        base = f"/apis/{group}/{spec['version']}" if group else "/api/v1"
        for resource in (client.find(base) or {}).get("resources", ()):
            # The API server has no stored version of what it works out when asked. Events have two groups.
            if (kind := resource.get("storageVersionHash")) and "list" in resource["verbs"] and kind not in seen:
                seen.add(kind)
                yield f"{base}/{resource['name']}"


def _readable_version(definition: Json) -> str | None:
    """Objects that are still stored in an earlier version may need their conversion webhook."""
    spec, status = definition["spec"], definition["status"]
    version = next(each for each in spec["versions"] if each["storage"])
    conditions = {each["type"]: each["status"] for each in status.get("conditions") or ()}
    is_converted = spec["conversion"]["strategy"] == "Webhook" and status["storedVersions"] != [version["name"]]
    return (
        version["name"] if version["served"] and conditions.get("Established") == "True" and not is_converted else None
    )
