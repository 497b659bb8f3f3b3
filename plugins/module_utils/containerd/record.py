"""What a run remembers of containerd's files, so that the next can tell its own settings from others'."""

from __future__ import annotations

from dataclasses import dataclass, field

from .. import paths
from ..errors import KubeError
from ..system.state import State

FORMAT = 1
ENTRY = "containerd/config"
REGISTRY_ENTRY = "containerd/registry-files"


@dataclass(frozen=True)
class Record:
    """Every value is TOML text."""

    # The settings of the host and of other software, which config.toml is built on.
    base: str
    written: str
    # By path, each hosts.toml as kube_registries alone would make it.
    registries: dict[str, str] = field(default_factory=dict)
    # Only while a run writes: by path, what stood for `written` or `registries` before it.
    replacing: dict[str, str] = field(default_factory=dict)


def load(state: State) -> Record | None:
    stored = dict(state.get(ENTRY) or {})
    if stored and (found := stored.pop("format")) != FORMAT:
        raise KubeError(
            f"{ENTRY} in {paths.STATE_DIR}/state.json has format {found}, from a newer release. Upgrade the collection."
        )
    return Record(**stored) if stored else None


def save(state: State, record: Record) -> None:
    state.set(ENTRY, {"format": FORMAT, **vars(record)})
