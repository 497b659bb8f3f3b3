"""Where each config version of containerd keeps a setting."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from ...module_utils.containerd.verdict import CRI_PLUGINS, Path
from ..documents.patch import merge
from ..documents.values import lookup, nested

Config = dict[str, Any]

CRI, RUNTIME, IMAGES = CRI_PLUGINS
RUNC_TYPE = "io.containerd.runc.v2"
_SERVER = "io.containerd.server.v1"
_SOCKET = ("address", "uid", "gid")
_SIZES = ("max_recv_message_size", "max_send_message_size")
# Version 4 accepts these keys and does not read them. Each has the plugin and the key that it does read.
_MOVED_IN_4 = {
    **{("grpc", key): (f"{_SERVER}.grpc", key) for key in (*_SOCKET, *_SIZES)},
    **{
        ("grpc", f"tcp_{key}"): (f"{_SERVER}.grpc-tcp", key)
        for key in ("address", "tls_ca", "tls_cert", "tls_key", "tls_common_name")
    },
    **{(table, key): (f"{_SERVER}.{table}", key) for table in ("ttrpc", "debug") for key in _SOCKET},
    ("metrics", "address"): (f"{_SERVER}.metrics", "address"),
    ("metrics", "grpc_histogram"): ("io.containerd.metrics.v1.grpc-prometheus", "grpc_histogram"),
}


@dataclass(frozen=True)
class Layout:
    version: int

    @property
    def runtime(self) -> Path:
        return ("plugins", CRI if self.version == 2 else RUNTIME)

    @property
    def images(self) -> Path:
        return ("plugins", CRI if self.version == 2 else IMAGES)

    @property
    def runtimes(self) -> Path:
        return (*self.runtime, "containerd", "runtimes")

    @property
    def runc_binary(self) -> Path:
        return (*self.runtimes, "runc", "options", "BinaryName")

    @property
    def sandbox_image(self) -> Path:
        return (*self.images, "sandbox_image") if self.version == 2 else (*self.images, "pinned_images", "sandbox")

    @property
    def snapshotter(self) -> Path:
        return (*self.images, "containerd", "snapshotter") if self.version == 2 else (*self.images, "snapshotter")

    def place_of(self, path: Path) -> Path:
        """Return where this version reads what the older ones read at `path`."""
        if self.version >= 4 and len(path) == 2 and (moved := _MOVED_IN_4.get((path[0], path[1]))):
            return ("plugins", *moved)
        return path


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """Yield each value that is not a table with keys."""
    if isinstance(value, dict) and (value or not path):
        for key, child in value.items():
            yield from leaves(child, (*path, key))
    else:
        yield path, value


def put(document: Config, path: Path, value: Any) -> Config:
    """Return the document with one value set; None removes it."""
    if value is None and lookup(document, *path) is None:
        return document
    return dict(merge(document, nested(value, *path)))


def relocated(document: Config, keys: list[Path]) -> tuple[Config, list[Path]]:
    """Move these keys to where the document's version reads them, as containerd does when it converts a file."""
    layout = Layout(document["version"])
    for path in keys:
        if (place := layout.place_of(path)) != path:
            value = lookup(document, *path)
            if path[1] in _SIZES and ("grpc", "tcp_address") in keys:
                document = put(document, ("plugins", f"{_SERVER}.grpc-tcp", path[1]), value)
            document = put(put(document, place, value), path, None)
            if not document[path[0]]:
                document = put(document, path[:1], None)
    return document, list(map(layout.place_of, keys))
