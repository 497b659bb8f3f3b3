"""What the controller needs to know of a host to plan its containerd."""

from __future__ import annotations

from collections.abc import Iterable

from .. import paths
from ..model.observed import ContainerdFacts, ContainerdQuestions
from ..system.files import read_text
from ..system.state import State
from . import config_files, disks, in_use, record

DEFAULT_ROOT = "/var/lib/containerd"
ENV_FILE = f"{paths.CONFIG_DIR}/containerd.env"
UNIT_FILE = f"{paths.UNIT_DIR}/containerd.service"
# These need a certain file system, and their directory is often a mount of its own.
CHOOSY_SNAPSHOTTERS = ("overlayfs", "btrfs", "zfs")


def gather(asked: ContainerdQuestions) -> ContainerdFacts:
    state = State()
    remembered = record.load(state)
    listed = [path for path in state.get(record.REGISTRY_ENTRY) or [] if path.endswith("/hosts.toml")]
    own = (paths.CONTAINERD_CONFIG, paths.CONTAINERD_ORIGINAL, ENV_FILE, UNIT_FILE)
    files = {path: read_text(path) for path in (*own, *asked["hosts_files"], *listed)}
    texts = [files[paths.CONTAINERD_CONFIG] or "", files[paths.CONTAINERD_ORIGINAL] or ""]
    texts += [remembered.base, remembered.written] if remembered else []
    imports = config_files.imported([*asked["imports"], *_named("imports", texts)])
    texts += [text for found in imports.values() for text in found.values()]
    roots = {DEFAULT_ROOT, *asked["roots"], *_named("root(?:_path)?", texts)}
    containers, daemon = in_use.places_of_containers(), in_use.places_of_daemon()
    return {
        "containerd_files": files,
        "containerd": {
            "record": vars(remembered) if remembered else None,
            "verified": state.get("service/containerd"),
            "hosts_files": listed,
            "imports": imports,
            "disks": {path: vars(disks.of(path)) for path in _directories(roots)},
            "has_containers": bool(containers),
            "answers": bool(daemon),
            "in_use": containers | daemon,
        },
    }


def _named(key: str, texts: Iterable[str]) -> list[str]:
    return [name for text in texts for name in config_files.strings_of(key, text)]


def _directories(roots: Iterable[str]) -> list[str]:
    named = [in_use.one_name(root) for root in roots if root.startswith("/") and "\0" not in root]
    return [*named, *(f"{root}/{in_use.SNAPSHOTTER}{name}" for root in named for name in CHOOSY_SNAPSHOTTERS)]
