"""Proves a backup: its snapshot becomes a throwaway etcd, and an API server with its files reads every object there.

Both run with the flags of the backup's manifests, on a network that has only loopback. So they reach neither the live
etcd nor a webhook.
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
from ..clients.client import Client
from ..cluster import describe
from ..errors import KubeError
from ..kubeadm import containers, etcd, manifests
from ..kubeadm.containers import Container, Mount
from ..system.changes import Changes
from ..system.files import make_directory, replacing
from ..system.network import host_port
from . import archive, cipher, room, store

_ETCD, _API = "rehearsal etcd", "rehearsal API server"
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
    with store.alone(), _emptied(scratch):
        size = etcd.local().status().size if etcd.is_stacked() else 0
        room.require(scratch, room.to_restore(size), size)
        with open(f"{scratch}/etcd.db", "wb") as snapshot:
            contents = archive.read(asked.path, asked.passphrase, cipher.decrypted, snapshot)
        if not contents.size:
            return None
        try:
            return _rehearse(contents, scratch, asked.timeout)
        except KubeError as error:
            raise KubeError(f"{asked.path} failed its rehearsal, and may not restore. {error}") from None


@contextlib.contextmanager
def _emptied(directory: str) -> Iterator[None]:
    if os.path.exists(directory):
        containers.remove(_API, _ETCD)
        shutil.rmtree(directory)
    make_directory(directory, 0o700)
    try:
        yield
    finally:
        shutil.rmtree(directory)


def _rehearse(contents: archive.Contents, scratch: str, timeout: int) -> int:
    root = f"{scratch}/root"
    for path in contents.files:
        with replacing(root + path, 0o600) as stream:
            stream.write(contents.content(path))
    database, server = (
        containers.of_manifest(contents.content(manifests.path(part)).decode()) for part in ("etcd", "kube-apiserver")
    )
    data = database.on_host(database.flag("data-dir") or paths.ETCD_DIR)
    if not data:
        raise KubeError("No volume of its etcd has the data directory.")
    make_directory(os.path.dirname(root + data))
    database = _on_copies(database.with_flags("--unsafe-no-fsync"), root, without=data)
    server = _on_copies(server.with_flags("--watch-cache=false"), root)
    admin = kubeconfig.parse(contents.content(paths.ADMIN_KUBECONFIG), root + paths.ADMIN_KUBECONFIG)
    address = host_port(server.flag("advertise-address") or "127.0.0.1", int(server.flag("secure-port") or 6443))
    admin = dataclasses.replace(admin, server=f"https://{address}", proxy_url="")
    urls = str(database.flag("listen-client-urls")).split(",")
    url = next((url for url in urls if urlsplit(url).hostname in ("127.0.0.1", "::1")), urls[0])
    with containers.isolated([database, server]):
        containers.restore_snapshot(database, f"{scratch}/etcd.db", root + data, [], timeout)
        with containers.started(_ETCD, database) as member:
            member.until(lambda: etcd.client(url.replace("0.0.0.0", "127.0.0.1"), root).status(), timeout)
            with containers.started(_API, server) as api:
                collections = api.until(lambda: list(stored_collections(Client(admin))), timeout)
                reader = Client(admin, "the rehearsal's API server", _METADATA)
                pages = (page for path in collections for page in describe.pages(reader, path, {"limit": _PAGE}))
                return sum(len(page["items"] or ()) for page in pages)


def _on_copies(container: Container, root: str, without: str = "") -> Container:
    """A volume comes from the backup. What that leaves out, such as the trust stores, is the host's, and read-only."""

    def copied(mount: Mount) -> Mount:
        source = root + mount.source
        if not os.path.exists(source) and mount.source != without:
            if mount.read_only or _has_socket(mount.source):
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


def stored_collections(client: Client) -> Iterator[str]:
    """Yield the path of each kind that etcd holds. A custom one has its stored version, which needs no webhook."""
    custom_groups, seen = set(), set()
    custom = "/apis/apiextensions.k8s.io/v1/customresourcedefinitions"
    for spec in (item["spec"] for page in describe.pages(client, custom, {"limit": _PAGE}) for item in page["items"]):
        custom_groups.add(spec["group"])
        for version in (version for version in spec["versions"] if version["storage"] and version["served"]):
            yield f"/apis/{spec['group']}/{version['name']}/{spec['names']['plural']}"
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
